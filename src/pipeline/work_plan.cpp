#include "pipeline/work_plan.h"

#include <filesystem>
#include <numeric>
#include <queue>

#include "base/error.h"
#include "base/unpack.h"
#include "formats/ctf/reader.h"
#include "formats/drmemtrace/reader.h"
#include "formats/pt/simple_pt.h"
#include "pipeline/sources.h"
#include "pipeline/unused_options.h"

namespace footfall {

namespace {

// Each share costs some milliseconds to set up and add, and cutting a recording a read for each of
// its chunks. Many inputs are shares enough as they are.
constexpr uint64_t kLeastShareAccesses = 2'000'000;
constexpr size_t kMostShares = 1024;
constexpr size_t kMostInputsToCut = 16;

// A mistake costs only time: SharedWork finds it out.
bool is_trace_by_itself(Input packed, const AnalysisOptions& options) {
  using enum InputFormat;
  const std::string path = packed.name();
  if (drmemtrace::is_raw(path) || drmemtrace::is_companion(path)) return false;
  Input input = decompressed(std::move(packed));
  const std::string_view head = input.peek(kFormatHeadBytes).substr(0, kFormatHeadBytes);
  const std::optional<InputFormat> format =
      options.input_format ? options.input_format : binary_format_of(head);
  if (!format)
    return head.find('\0') == head.npos && !ctf::is_part_of_trace(path, head) &&
           !pt::is_sideband(head) && !pt::is_cpu_report(head);
  return is_text(*format) || format == kMemtrace || format == kChampSim || format == kCloudSuite;
}

// Says whether it could.
bool add_shares(WorkPlan& plan, uint32_t number, const AnalysisOptions& options,
                RunMetadata& first) {
  const std::string& path = plan.paths[number];
  std::error_code problem;
  const uint64_t bytes = std::filesystem::file_size(path, problem);
  if (path == "-" || std::filesystem::exists(path + ".sideband", problem) ||
      std::filesystem::exists(pt::prefix_of(path) + ".sideband", problem) ||
      (std::filesystem::exists(path, problem) && !std::filesystem::is_regular_file(path, problem)))
    return false;
  Input input = open_file(path);
  const ffr::Opening opening = ffr::read_opening(input);
  std::vector<ffr::Part> parts;
  if (opening.has_accesses &&
      options.input_format.value_or(InputFormat::kRecording) == InputFormat::kRecording) {
    if (number == 0) first = parse_metadata(opening.metadata);
    if (plan.paths.size() <= kMostInputsToCut)
      parts = ffr::cut_into_parts(input, kMostShares / plan.paths.size(), kLeastShareAccesses);
  } else if (plan.paths.size() == 1 || !is_trace_by_itself(std::move(input), options)) {
    return false;
  }
  if (parts.empty()) plan.shares.push_back({number, bytes});
  double accesses = 0;
  for (const ffr::Part& part : parts) accesses += static_cast<double>(part.accesses);
  for (ffr::Part& part : parts) {
    const double weight =
        static_cast<double>(bytes) * static_cast<double>(part.accesses) / accesses;
    plan.shares.push_back({number, static_cast<uint64_t>(weight), std::move(part)});
  }
  return true;
}

}  // namespace

std::optional<WorkPlan> plan_work(const std::vector<std::string>& paths,
                                  const AnalysisOptions& options) {
  const TimelineOptions& timeline = options.timeline;
  if (!unused_option(options, kUsesOfMemoryReport).empty() || timeline.since_ns ||
      timeline.until_ns || !timeline.clock_offsets.empty() || !options.branches.sidebands.empty())
    return std::nullopt;
  WorkPlan plan{paths, {}, {}, options.input_format, options.selection, options.estimate};
  RunMetadata first;
  try {
    for (uint32_t number = 0; number < paths.size(); ++number) {
      if (!add_shares(plan, number, options, first)) return std::nullopt;
    }
  } catch (const BadData&) {
    return std::nullopt;  // the reader gives what it can, and names the place
  }
  if (plan.shares.size() < 2) return std::nullopt;
  plan.config = memory_config(options, first);
  return plan;
}

// Each in turn goes to the worker that has least so far.
std::vector<size_t> WorkPlan::shares_of(size_t worker, size_t workers) const {
  std::vector<size_t> order(shares.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater<>(),
                           [&](size_t number) { return shares[number].weight; });
  using Load = std::pair<uint64_t, size_t>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (size_t one = 0; one < workers; ++one) loads.emplace(0, one);
  std::vector<size_t> own;
  for (const size_t number : order) {
    const auto [load, idlest] = loads.top();
    loads.pop();
    loads.emplace(load + shares[number].weight + 1, idlest);
    if (idlest == worker) own.push_back(number);
  }
  return own;
}

}  // namespace footfall
