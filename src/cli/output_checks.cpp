#include "cli/output_checks.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/input.h"
#include "base/output.h"
#include "base/recording_file.h"
#include "base/text.h"
#include "base/unpack.h"
#include "formats/lackey/dialect.h"
#include "formats/text/unread.h"
#include "pipeline/input_format.h"

namespace footfall::cli {

namespace {

bool is_among(const std::string& path, const std::vector<std::string>& others) {
  return std::ranges::any_of(others,
                             [&](const std::string& other) { return same_file(path, other); });
}

void check_name(const std::string& output, const std::vector<std::string>& inputs) {
  if (output.empty()) throw UsageError("--output: the name is empty");
  if (is_among(output, inputs))
    throw UsageError(output + " is also an input; give the output another name");
  check_writable(output);
}

// It goes by content, since `-o *.ffr` and `-o perf.data` are equally easy to type. A table in
// text cannot be told from the result of an earlier conversion, which may be replaced.
bool holds_recording(const std::string& path) {
  std::error_code ignored;
  if (is_stream(path) || !std::filesystem::is_regular_file(path, ignored)) return false;
  struct Found {};  // ends the walk through an archive
  try {
    for_each_unpacked(open_file(path), [](Input& input, bool /*is_member*/) {
      const std::string_view head = input.peek(kFormatHeadBytes).substr(0, kFormatHeadBytes);
      if (binary_format_of(head) || text::refusal_of_binary(head) ||
          lackey::is_title(head.substr(0, head.find('\n'))))
        throw Found{};
    });
    return false;
  } catch (const Found&) {
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void check_outputs(const std::vector<std::string>& outputs,
                   const std::vector<std::string>& inputs) {
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    if (!output->empty() && is_among(*output, {outputs.begin(), output}))
      throw UsageError(*output + " is given twice as an output");
    check_name(*output, inputs);
    if (holds_recording(*output))
      throw UsageError(*output +
                       " is a recording, and would be overwritten; give the output another name");
  }
}

void check_recording_output(const std::string& path, const std::vector<std::string>& others) {
  check_name(path, others);
  std::error_code ignored;
  if (!is_stream(path) && std::filesystem::exists(path, ignored) &&
      is_among(older_name(path), others)) {
    throw UsageError(path + " would be kept as " + older_name(path) +
                     ", which this command also uses; give the output another name");
  }
}

}  // namespace footfall::cli
