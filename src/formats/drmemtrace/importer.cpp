#include "formats/drmemtrace/importer.h"

#include "base/descriptor.h"
#include "base/error.h"
#include "base/scratch_file.h"
#include "base/text.h"
#include "base/unpack.h"
#include "formats/drmemtrace/reader.h"

namespace footfall::drmemtrace {

namespace {

class ThreadFiles final : public FormatReader {
 public:
  explicit ThreadFiles(ImportContext& context) : context_(context) {}

  std::optional<std::vector<std::string>> files_for(const std::string& name,
                                                    bool is_member) override {
    // A shell's wildcard names the companions along with the threads.
    const bool is_among_others = is_member || context_.state.paths.size() > 1;
    if (is_raw(name) && (is_member || context_.options.format.empty()))
      throw UnknownFormat(name + kRawAdvice);
    if (is_among_others && is_companion(name)) return std::vector<std::string>();
    return std::nullopt;
  }

  // A member of an archive is copied, since members come one after the other.
  void read(Input& input, bool is_member) override {
    if (threads_.size() == 1) allow_many_open_files();
    if (is_member && !scratch_) scratch_.emplace();
    threads_.push_back(is_member && scratch_ ? scratch_->keep(input) : std::move(input));
  }

  bool keeps_inputs() const override { return true; }

  bool read_folder(const std::string& folder) override {
    context_.check_folder_format(folder, "drmemtrace");
    const size_t before = threads_.size();
    bool has_raw_files = false;
    std::vector<std::string> unreadable;
    for (const std::string& path : files_under(folder)) {
      has_raw_files |= is_raw(path);
      if (is_raw(path) || is_companion(path)) continue;
      std::string fault = path + " does not start as a drmemtrace does";
      try {
        Input input = decompressed(context_.open(path));
        if (is_trace(input.peek(kFormatHeadBytes))) {
          read(input, false);
          continue;
        }
      } catch (const Error& error) {
        fault = error.what();
      }
      const std::string_view name = base_name(path);
      if (name.starts_with("drmemtrace.") || name.find("trace.") != name.npos)
        unreadable.push_back(fault);
    }
    if (threads_.size() == before && has_raw_files) throw Error(folder + kRawAdvice);
    if (threads_.size() == before) return false;
    for (const std::string& fault : unreadable) context_.state.losses.add("skipped-file", fault);
    return true;
  }

  // The threads are read side by side, to merge them by time.
  void finish() override {
    if (!threads_.empty()) drmemtrace::read(threads_, context_.import_for(threads_[0].name()));
  }

 private:
  static constexpr const char* kRawAdvice =
      " is DynamoRIO's raw output, which it must first turn into a trace: drrun -t drmemtrace "
      "-indir FOLDER";

  ImportContext& context_;
  std::optional<ScratchFile> scratch_;
  std::vector<Input> threads_;
};

}  // namespace

std::unique_ptr<FormatReader> open_reader(ImportContext& context) {
  return std::make_unique<ThreadFiles>(context);
}

}  // namespace footfall::drmemtrace
