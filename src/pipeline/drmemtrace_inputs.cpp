#include "pipeline/drmemtrace_inputs.h"

#include "base/descriptor.h"
#include "base/error.h"
#include "base/text.h"
#include "base/unpack.h"
#include "formats/drmemtrace/reader.h"
#include "pipeline/input_format.h"
#include "pipeline/profile_inputs.h"

namespace footfall {

namespace {
constexpr std::string_view kRawAdvice =
    " is DynamoRIO's raw output, which it must first turn into a trace: drrun -t drmemtrace -indir "
    "FOLDER";
}  // namespace

void DrmemtraceInputs::refuse_raw(const std::string& path) {
  if (drmemtrace::is_raw(path)) throw UnknownFormat(path + std::string(kRawAdvice));
}

void DrmemtraceInputs::add(Input& input, bool is_member) {
  if (threads_.size() == 1) allow_many_open_files();
  if (is_member && !scratch_) scratch_.emplace();
  threads_.push_back(is_member && scratch_ ? scratch_->keep(input) : std::move(input));
}

void DrmemtraceInputs::add_folder(const std::string& folder,
                                  const std::function<Input(const std::string&)>& open,
                                  Losses& losses) {
  const size_t before = threads_.size();
  bool has_raw_files = false;
  std::vector<std::string> unreadable;
  for (const std::string& path : files_under(folder)) {
    has_raw_files |= drmemtrace::is_raw(path);
    if (drmemtrace::is_raw(path) || drmemtrace::is_companion(path)) continue;
    std::string fault = path + " does not start as a drmemtrace does";
    try {
      Input input = decompressed(open(path));
      if (drmemtrace::is_trace(input.peek(kFormatHeadBytes))) {
        add(input, false);
        continue;
      }
    } catch (const Error& error) {
      fault = error.what();
    }
    const std::string_view name = base_name(path);
    if (name.starts_with("drmemtrace.") || name.find("trace.") != name.npos)
      unreadable.push_back(fault);
  }
  if (threads_.size() == before) {
    refuse_bundle(folder);
    throw Error(folder + std::string(has_raw_files ? kRawAdvice
                                                   : " is a folder, and holds no drmemtrace or "
                                                     "CTF trace; name the files in it instead"));
  }
  for (const std::string& fault : unreadable) losses.add("skipped-file", fault);
}

}  // namespace footfall
