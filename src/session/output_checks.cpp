#include "session/output_checks.h"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "base/error.h"
#include "base/input.h"
#include "base/lines.h"
#include "base/recording_file.h"
#include "base/unpack.h"
#include "formats/registry/importers.h"
#include "formats/registry/text_detection.h"
#include "formats/text/unread.h"

namespace footfall {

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
  const Importer* importer = nullptr;  // null for a format that footfall does not read
};

std::optional<Held> trace_in(Input& input) {
  const std::string_view head = input.peek(kFormatHeadBytes).substr(0, kFormatHeadBytes);
  if (const Importer* importer = recognise({input.name(), head})) return Held{importer};
  if (head.starts_with("<!doctype html>")) return std::nullopt;
  const bool is_packed_text = !input.can_read_anywhere() && head.find('\0') == head.npos;
  if (is_packed_text || text::refusal_of_binary(head)) return Held{};
  LineReader lines(input);
  const Importer& importer = detect_text_format(lines, true);
  if (importer.name == "text" && !has_table(lines)) return std::nullopt;
  return Held{&importer};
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
  const std::optional<Held> held = trace_at(path);
  if (held && (held->importer == nullptr ||
               (held->importer->read_lines == nullptr && held->importer->name != "din")))
    refuse_overwriting(path);
  held ? check_recording_output(path, inputs) : check_name(path, inputs);
  return held ? OutputFile::Mode::kTextTrace : OutputFile::Mode::kResult;
}

void check_converted_recording(const std::string& path, std::string_view format,
                               const std::vector<std::string>& inputs) {
  check_recording_output(path, inputs);
  if (const std::optional<Held> held = trace_at(path);
      held && held->importer != &importer_named(format))
    refuse_overwriting(path);
}

}  // namespace footfall
