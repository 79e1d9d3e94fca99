#include "memory/report/source_excerpts.h"

#include <algorithm>
#include <map>
#include <set>

#include "memory/findings/explanation.h"
#include "symbols/source_digests.h"

namespace footfall {

namespace {

constexpr size_t kMostHotLines = 200;
constexpr size_t kMostPlacesOfFinding = 5;
constexpr uint32_t kLinesAround = 4;
constexpr uint64_t kLeastHotLineShare = 1000;  // 1/N of the accesses, the stall or a level's misses

bool is_hot_line(const CountRow& cost, const MemoryReport& memory) {
  for (size_t i = 0; i < cost.levels(); ++i) {
    if (cost.misses(i) > memory.caches[i].misses() / kLeastHotLineShare) return true;
  }
  return cost.at("stall_ns") > memory.counts.at("stall_ns") / kLeastHotLineShare ||
         cost.accesses() > memory.totals.accesses() / kLeastHotLineShare;
}

struct WantedSource {
  std::string content;
  std::string why_withheld;
  std::set<uint64_t> numbers{};
};

WantedSource open_if_recorded(const std::string& file, const SourceDigests& digests) {
  std::optional<std::string> content = read_source_file(file);
  if (!content) return {"", "it is not here, or is not named like source code"};
  const auto recorded = digests.find(file);
  if (recorded == digests.end() || recorded->second.empty()) {
    return {"",
            "the recording has no digest to prove that it is the file that was compiled; build "
            "the program again, and record it where its source is"};
  }
  if (recorded->second != md5_of(*content))
    return {"", "it has changed since it was recorded, as its digest shows"};
  return {std::move(*content), ""};
}

}  // namespace

std::vector<SourceExcerpt> read_excerpts(const Report& report) {
  const auto& memory = report.get<MemoryReport>();
  std::vector<SourceExcerpt> excerpts;
  std::map<std::string, WantedSource> sources;
  size_t hot_lines = 0;
  const auto want = [&](const std::string& file, uint32_t line) {
    if (line == 0 || hot_lines == kMostHotLines) return;
    const auto [found, is_new] = sources.try_emplace(file);
    WantedSource& source = found->second;
    if (is_new) {
      source = open_if_recorded(file, report.metadata.source_digests);
      excerpts.push_back({file, source.why_withheld, {}});
    }
    if (!source.why_withheld.empty()) return;
    for (uint64_t near = line - std::min(line, kLinesAround); near <= uint64_t{line} + kLinesAround;
         ++near)
      source.numbers.insert(near);
    ++hot_lines;
  };
  if (const auto* explanation = report.find<Explanation>()) {
    for (const Finding& finding : explanation->findings)
      want(finding.place.file, finding.place.line);
    for (size_t rank = 0; rank < kMostPlacesOfFinding; ++rank) {
      for (const Finding& finding : explanation->findings) {
        if (rank < finding.parts.size())
          want(finding.parts[rank].place.file, finding.parts[rank].place.line);
      }
    }
  }
  for (const SourceLineReport& row : memory.shown_lines()) {
    if (is_hot_line(row.cost, memory)) want(row.file, row.line);
  }
  if (const auto* explanation = report.find<Explanation>()) {
    for (const ObjectReport& object : explanation->objects) {
      if (is_hot_line(object.caused.cost, memory)) want(object.identity.file, object.identity.line);
    }
  }
  for (SourceExcerpt& excerpt : excerpts) {
    const WantedSource& source = sources[excerpt.file];
    excerpt.lines = source_lines(source.content, source.numbers);
  }
  // The page keeps only the first files, so those that have lines come before the others.
  std::stable_partition(excerpts.begin(), excerpts.end(),
                        [](const SourceExcerpt& one) { return !one.lines.empty(); });
  return excerpts;
}

}  // namespace footfall
