#include "session/work_plan.h"

#include <filesystem>
#include <numeric>
#include <queue>

#include "base/error.h"
#include "base/unpack.h"
#include "formats/drmemtrace/reader.h"
#include "formats/pt/simple_pt.h"
#include "formats/registry/importers.h"

namespace footfall {

namespace {

// Each part costs some milliseconds to set up and add, and cutting a recording a read for each of
// its chunks. Many inputs are parts enough as they are.
constexpr uint64_t kLeastPartAccesses = 2'000'000;
constexpr size_t kMostParts = 1024;
constexpr size_t kMostInputsToCut = 16;

// A wrong answer costs only time, since the ReportJob finds it out and starts again serially.
bool is_trace_by_itself(Input packed, const InputOptions& options) {
  const std::string path = packed.name();
  if (drmemtrace::is_raw(path) || drmemtrace::is_companion(path)) return false;
  Input input = decompressed(std::move(packed));
  const std::string_view head = input.peek(kFormatHeadBytes).substr(0, kFormatHeadBytes);
  const Importer* importer =
      options.format.empty() ? recognise({path, head}) : &importer_named(options.format);
  return importer != nullptr ? importer->gives == Importer::kSeparateAccesses
                             : head.find('\0') == head.npos;
}

// Says whether it could.
bool add_parts(WorkPlan& plan, uint32_t number, const InputOptions& options, RunMetadata& first) {
  const std::string& path = plan.paths[number];
  std::error_code problem;
  const uint64_t bytes = std::filesystem::file_size(path, problem);
  if (path == "-" || std::filesystem::exists(path + ".sideband", problem) ||
      std::filesystem::exists(pt::prefix_of(path) + ".sideband", problem) ||
      (std::filesystem::exists(path, problem) && !std::filesystem::is_regular_file(path, problem)))
    return false;
  Input input = open_file(path);
  const ffr::Opening opening = ffr::read_opening(input);
  std::vector<ffr::Part> pieces;
  if (opening.has_accesses && (options.format.empty() || options.format == "ffr")) {
    if (number == 0) first = parse_metadata(opening.metadata);
    if (plan.paths.size() <= kMostInputsToCut)
      pieces = ffr::cut_into_parts(input, kMostParts / plan.paths.size(), kLeastPartAccesses);
  } else if (plan.paths.size() == 1 || !is_trace_by_itself(std::move(input), options)) {
    return false;
  }
  if (pieces.empty()) plan.parts.push_back({number, bytes});
  double accesses = 0;
  for (const ffr::Part& piece : pieces) accesses += static_cast<double>(piece.accesses);
  for (ffr::Part& piece : pieces) {
    const double weight =
        static_cast<double>(bytes) * static_cast<double>(piece.accesses) / accesses;
    plan.parts.push_back({number, static_cast<uint64_t>(weight), std::move(piece)});
  }
  return true;
}

}  // namespace

WorkPlan plan_work(const Sources& sources, const AnalysisOptions& options) {
  const InputOptions& input = options.input;
  if (!sources.is_of_files() || !input.unused_option({Use::kAccesses, Use::kCaches}).empty() ||
      input.has_time_window() || !input.clock_offsets.empty() || !input.sidebands.empty())
    return {};
  const std::vector<std::string>& paths = sources.paths();
  WorkPlan plan;
  plan.parts.clear();
  plan.paths = paths;
  plan.input_format = input.format;
  plan.selection = input.selection;
  plan.estimate = options.memory.estimate;
  plan.wrappers = input.wrappers;
  RunMetadata first;
  try {
    for (uint32_t number = 0; number < paths.size(); ++number) {
      if (!add_parts(plan, number, input, first)) return {};
    }
  } catch (const BadData&) {
    return {};  // the reader gives what it can, and names the place
  }
  if (plan.parts.size() < 2) return {};
  plan.config = memory_config(options.memory, first, input);
  return plan;
}

// Each in turn goes to the worker that has least so far.
std::vector<size_t> WorkPlan::parts_of(size_t worker, size_t workers) const {
  std::vector<size_t> order(parts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater<>(),
                           [&](size_t number) { return parts[number].weight; });
  using Load = std::pair<uint64_t, size_t>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (size_t one = 0; one < workers; ++one) loads.emplace(0, one);
  std::vector<size_t> own;
  for (const size_t number : order) {
    const auto [load, idlest] = loads.top();
    loads.pop();
    loads.emplace(load + parts[number].weight + 1, idlest);
    if (idlest == worker) own.push_back(number);
  }
  return own;
}

}  // namespace footfall
