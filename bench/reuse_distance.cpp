// Exact reuse distances on one thread: footfall's beside an order-statistic tree's.
//
// usage: reuse_distance RECORDING...
#include <fmt/format.h>

#include <chrono>
#include <filesystem>
#include <random>

#include "base/error.h"
#include "formats/ffr/reader.h"
#include "model/block_expander.h"
#include "support/fast_reuse.h"
#include "support/tree_reuse.h"

namespace footfall {
namespace {

using Lines = std::vector<uint64_t>;
constexpr size_t kRepeats = 3;

struct LineCollector final : AccessConsumer {
  struct Sink final : AccessSink {
    explicit Sink(Lines& into) : lines(into) {}
    void accept(const AccessBatch& batch) override {
      for (const uint64_t address : batch.addresses) lines.push_back(address / 64);
    }
    void end_thread(ThreadId /*thread*/) override {}
    void finish() override {}
    Lines& lines;
  };

  std::unique_ptr<AccessSink> begin_image(const ImageInfo& /*image*/) override {
    return std::make_unique<Sink>(lines);
  }
  Lines lines;
};

Lines recorded_lines(const std::string& path) {
  LineCollector collector;
  BlockExpander expander(collector);
  Catalog catalog;
  Losses losses;
  Input input = open_file(path);
  ffr::read(input, catalog, {[&](std::string_view) -> ExecutionConsumer& { return expander; }},
            losses);
  return std::move(collector.lines);
}

Lines random_lines() {
  std::mt19937_64 random(1);
  Lines lines(12 << 20);
  for (uint64_t& line : lines) line = random() % (4 << 20);
  return lines;
}

template <class Work>
double seconds_for(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void compare(const std::string& name, const Lines& lines) {
  std::vector<uint32_t> ours(lines.size());
  std::vector<uint32_t> theirs(lines.size());
  std::array<double, kRepeats> our_times{};
  std::array<double, kRepeats> their_times{};
  for (size_t repeat = 0; repeat < kRepeats; ++repeat) {
    test::FastReuse fast;
    our_times[repeat] = seconds_for([&] {
      for (size_t at = 0; at < lines.size(); at += kMaxRunTouches) {
        fast.touch({&lines[at], std::min(kMaxRunTouches, lines.size() - at)}, &ours[at]);
      }
    });
    test::TreeReuse tree;
    their_times[repeat] = seconds_for([&] {
      for (size_t i = 0; i < lines.size(); ++i) theirs[i] = tree.touch(lines[i]);
    });
    if (ours != theirs) throw Error("the distances differ on " + name);
  }
  const auto rate = [&](std::array<double, kRepeats> times) {
    std::ranges::sort(times);
    return static_cast<double>(lines.size()) / times[kRepeats / 2] / 1e6;
  };
  fmt::print("{:<18} {:>8.1f} {:>6.2f} {:>5.0f}x\n", name, rate(our_times), rate(their_times),
             rate(our_times) / rate(their_times));
  std::fflush(stdout);
}

}  // namespace
}  // namespace footfall

int main(int argc, char** argv) {
  try {
    fmt::print("Exact reuse distance on one thread, in million accesses a second (target 30x)\n");
    fmt::print("trace              footfall   tree  ratio\n");
    for (int i = 1; i < argc; ++i) {
      footfall::compare(std::filesystem::path(argv[i]).stem(), footfall::recorded_lines(argv[i]));
    }
    footfall::compare("random, 4 M lines", footfall::random_lines());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
