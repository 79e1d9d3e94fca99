#include "pipeline/input_format.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "formats/champsim/reader.h"
#include "formats/drmemtrace/reader.h"
#include "formats/ffr/reader.h"
#include "formats/memsys/messages.h"
#include "formats/perf/reader.h"
#include "formats/pt/simple_pt.h"
#include "formats/text/unread.h"
#include "formats/xctrace/importer.h"

namespace footfall {

InputFormat parse_input_format(std::string_view name) {
  const auto* const found = std::ranges::find(kInputFormatNames, lower_case(name));
  if (found != kInputFormatNames.end())
    return static_cast<InputFormat>(found - kInputFormatNames.begin());
  std::string names;
  for (const std::string_view known : kInputFormatNames)
    names.append(names.empty() ? "" : ", ").append(known);
  throw UsageError("--input-format: " + excerpt(name) + " is not one of " + names);
}

bool is_json(std::string_view head) {
  using namespace std::string_view_literals;
  constexpr std::string_view kNothing = " \t\r\n\0\xef\xbb\xbf\xfe\xff"sv;
  const size_t brace = std::min(head.find_first_not_of(kNothing), head.size());
  const size_t quote = head.find_first_not_of(kNothing, brace + 1);
  return quote != head.npos && head[brace] == '{' && head[quote] == '"' && !binary_format_of(head);
}

// From the surest sign to the weakest.
std::optional<InputFormat> binary_format_of(std::string_view head) {
  using enum InputFormat;
  if (perf::is_perf_data(head)) return kPerfData;
  if (perf::is_tracing_data(head)) return kTraceDat;
  if (xctrace::is_export(head) || xctrace::is_contents(head)) return kXctrace;
  if (ffr::is_recording(head)) return kRecording;
  if (drmemtrace::is_trace(head)) return kDrmemtrace;
  if (pt::is_stream(head)) return kIntelPt;
  // The last two have no magic, so the files that are known not to be theirs go first.
  if (text::refusal_of_binary(head)) return std::nullopt;
  if (const std::optional<memsys::Shape> shape = memsys::shape_of(head)) {
    return shape->content == memsys::Content::kMemtrace ? kMemtrace : kTimeseries;
  }
  if (const std::optional<champsim::Variant> variant = champsim::variant_of(head)) {
    return variant == champsim::Variant::kStandard ? kChampSim : kCloudSuite;
  }
  return std::nullopt;
}

}  // namespace footfall
