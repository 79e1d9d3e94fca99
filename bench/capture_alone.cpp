// Runs a program under the native engine, and drops all that it captures. Its time is the least
// that `run` or `record` could take.
//
// usage: capture_alone PROGRAM [ARGUMENT...]
#include <fmt/format.h>

#include "capture/native/capture.h"

namespace footfall {

namespace {

class DroppingSink final : public ExecutionSink {
 public:
  void define(BlockId /*id*/, const Block& /*block*/) override {}
  void execute(std::span<const uint64_t> /*records*/) override {}
  void event(const Event& /*event*/) override {}
  void set_stack(std::span<const Frame> /*frames*/) override {}
  void finish() override {}
};

class DroppingConsumer final : public ExecutionConsumer {
 public:
  std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& /*image*/,
                                             ExecutionSink* /*parent*/) override {
    return std::make_unique<DroppingSink>();
  }
};

// A loss is a failure, since a program that was let go would seem fast.
int capture_and_drop(std::vector<std::string> command) {
  Program program(std::move(command));
  CaptureOptions options;
  options.has_enough = options.tick = [] { return false; };
  options.notify = [](const std::string& text) { fmt::print(stderr, "{}\n", text); };
  options.storable_command = std::identity{};
  options.watching = [] { return Watching::kOn; };
  Catalog catalog;
  DroppingConsumer consumer;
  Losses losses;
  const CaptureResult result = capture_natively(program, options, catalog, consumer, losses);
  for (const Loss& loss : losses.list()) options.notify(describe(loss));
  return losses.list().empty() ? result.exit_status.value_or(1) : 1;
}

}  // namespace

}  // namespace footfall

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fputs("usage: capture_alone PROGRAM [ARGUMENT...]\n", stderr);
    return 2;
  }
  try {
    return footfall::capture_and_drop({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "capture_alone: %s\n", error.what());
    return 1;
  }
}
