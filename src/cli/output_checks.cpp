#include "cli/output_checks.h"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "base/error.h"
#include "base/input.h"
#include "base/lines.h"
#include "base/output.h"
#include "base/recording_file.h"
#include "base/text.h"
#include "base/unpack.h"
#include "formats/ctf/files.h"
#include "formats/pt/simple_pt.h"
#include "formats/text/unread.h"
#include "pipeline/input_format.h"
#include "pipeline/text_formats.h"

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

// What an input holds, if it is a recording or a trace.
struct Held {
  std::optional<InputFormat> format;  // nothing for a part of a trace, or one that is not read
};

std::optional<Held> trace_in(Input& input) {
  using enum InputFormat;
  const std::string_view head = input.peek(kFormatHeadBytes).substr(0, kFormatHeadBytes);
  if (const std::optional<InputFormat> format = binary_format_of(head)) return Held{format};
  const bool is_packed_text = !input.can_read_anywhere() && head.find('\0') == head.npos;
  if (is_packed_text || text::refusal_of_binary(head) || pt::is_sideband(head) ||
      pt::is_cpu_report(head) || ctf::is_part_of_trace(input.name(), head))
    return Held{};
  LineReader lines(input);
  const InputFormat format = text_format_of(lines, true);
  if (format == kText && !has_table(lines)) return std::nullopt;
  return Held{format};
}

// It goes by content, since `-o *.ffr` and `-o perf.data` are equally easy to type.
std::optional<Held> trace_at(const std::string& path) {
  std::error_code ignored;
  if (is_stream(path) || !std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  try {
    for_each_unpacked(open_file(path), [](Input& input, bool /*is_member*/) {
      // The exception ends the walk through an archive.
      if (const std::optional<Held> held = trace_in(input)) throw Held(*held);
    });
    return std::nullopt;
  } catch (const Held& held) {
    return held;
  } catch (const Error&) {
    return std::nullopt;
  }
}

[[noreturn]] void refuse_overwriting(const std::string& path) {
  throw UsageError(path +
                   " is a recording, and would be overwritten; give the output another name");
}

}  // namespace

void check_outputs(const std::vector<std::string>& outputs,
                   const std::vector<std::string>& inputs) {
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    if (!output->empty() && is_among(*output, {outputs.begin(), output}))
      throw UsageError(*output + " is given twice as an output");
    check_name(*output, inputs);
    if (trace_at(*output)) refuse_overwriting(*output);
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

OutputFile::Mode check_text_trace_output(const std::string& path,
                                         const std::vector<std::string>& inputs) {
  using enum InputFormat;
  const std::optional<Held> held = trace_at(path);
  if (held && held->format != kText && held->format != kDin && held->format != kSeriesCsv)
    refuse_overwriting(path);
  held ? check_recording_output(path, inputs) : check_name(path, inputs);
  return held ? OutputFile::Mode::kTextTrace : OutputFile::Mode::kResult;
}

void check_converted_recording(const std::string& path, InputFormat format,
                               const std::vector<std::string>& inputs) {
  check_recording_output(path, inputs);
  if (const std::optional<Held> held = trace_at(path); held && held->format != format)
    refuse_overwriting(path);
}

}  // namespace footfall::cli
