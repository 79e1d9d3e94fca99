#include "support/read_back.h"

#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/output.h"
#include "formats/registry/sources.h"

namespace footfall::test {

namespace {

struct FullLog final : AccessConsumer {
  struct Sink final : AccessSink {
    Sink(FullLog& owner, uint32_t process) : log(owner), pid(process) {}

    void accept(const AccessBatch& batch) override {
      if (!batch.counted) return;
      log.result.instructions += batch.instructions;
      for (size_t i = 0; i < batch.size(); ++i) {
        const Site& site = log.catalog.site(batch.sites[i]);
        log.result.accesses.push_back({batch.addresses[i], is_write(batch.sites[i]), site.size,
                                       batch.thread_at(i), batch.time_at(i),
                                       site.instruction_address,
                                       !batch.misses.empty() && batch.misses[i], pid});
      }
    }
    void end_thread(ThreadId /*thread*/) override {}
    void finish() override {}

    FullLog& log;
    uint32_t pid;
  };

  FullLog(const Catalog& names, ReadBack& into) : catalog(names), result(into) {}
  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) override {
    return std::make_unique<Sink>(*this, image.pid);
  }

  const Catalog& catalog;
  ReadBack& result;
};

template <class What>
ReadBack read_back_from(What what, std::string_view format) {
  ReadBack result;
  InputOptions options;
  options.format = format;
  options.warn = [&](const std::string& text) { result.warnings.push_back(text); };
  Sources sources(std::move(what), options);
  FullLog log(sources.catalog(), result);
  try {
    sources.read({.accesses = [&]() -> AccessConsumer& { return log; }});
  } catch (const Error& error) {
    result.error = error.what();
  }
  result.losses = sources.losses().list();
  return result;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const FullAccess& access) {
  return out << (access.write ? "W " : "R ") << std::hex << access.address << " by "
             << access.instruction << std::dec << " size " << access.size << " thread "
             << access.pid << "/" << access.thread << " time " << access.time
             << (access.missed ? " missed" : "");
}

std::vector<std::string> ReadBack::loss_kinds() const {
  std::vector<std::string> kinds;
  kinds.reserve(losses.size());
  for (const Loss& loss : losses) kinds.push_back(loss.kind);
  return kinds;
}

ReadBack read_back(std::string_view bytes, std::string_view format) {
  const size_t step = bytes.size() < 4000 ? 61 : 50'001;
  const auto read = [&](char* buffer, size_t /*capacity*/) {
    const size_t count = bytes.copy(buffer, step);
    bytes.remove_prefix(count);
    return count;
  };
  return read_back_from(Input("t", read), format);
}

ReadBack read_back_files(const std::vector<std::string>& paths) {
  return read_back_from(paths, "");
}

TemporaryFolder::TemporaryFolder()
    : path_(std::filesystem::temp_directory_path() / "footfall-test-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) throw_errno("cannot make " + path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TemporaryFolder::write(const std::string& name, std::string_view content) const {
  std::string path = path_ + "/" + name;
  replace_file(path, content);
  return path;
}

std::string TemporaryFolder::read(const std::string& name) const {
  Input input = open_file(path_ + "/" + name);
  return std::string(input.peek(SIZE_MAX));
}

}  // namespace footfall::test
