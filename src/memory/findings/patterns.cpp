// A compiler that unrolls a loop makes several instructions of one operand. Each gets only a share
// of the operand's samples, so the copies are judged together.
#include "memory/findings/patterns.h"

#include <map>
#include <set>

namespace footfall {

namespace {

constexpr uint64_t kEnoughSamples = Steps::kEnoughSamples;
constexpr int64_t kMostUnrolledLines = 8;

using Copies = std::vector<SiteEvidence*>;

void classify_one(SiteEvidence& site, const InstructionFacts& pooled, uint32_t cache_line_bytes) {
  const Steps& steps = site.steps;
  if (steps.has_one_step()) {
    const auto stride = static_cast<int64_t>(steps.stride);
    // A loop that was unrolled by hand has its copies on several source lines.
    const bool fills_lines =
        site.caused.line_use >= 0.75 && stride <= kMostUnrolledLines * cache_line_bytes;
    site.pattern = stride == 0                                  ? Pattern::kConstant
                   : stride <= site.access_bytes || fills_lines ? Pattern::kSequential
                                                                : Pattern::kStrided;
    if (site.pattern == Pattern::kStrided) site.stride_bytes = steps.leader < 0 ? -stride : stride;
  } else if (steps.short_ones * 10 >= steps.total * 7) {
    site.pattern = Pattern::kSequential;
  } else {
    const InstructionFacts& known =
        site.dependence.samples >= kEnoughSamples ? site.dependence : pooled;
    const bool is_chained = known.samples >= kEnoughSamples && known.chained * 2 >= known.samples;
    site.pattern = is_chained ? Pattern::kPointerChasing : Pattern::kIrregular;
  }
}

void classify_copies(const Copies& copies, uint32_t cache_line_bytes) {
  InstructionFacts pooled;
  for (const SiteEvidence* site : copies) pooled.add(site->dependence);
  std::set<std::pair<Pattern, int64_t>> found;
  for (SiteEvidence* site : copies) {
    if (site->steps.total < kEnoughSamples) continue;
    classify_one(*site, pooled, cache_line_bytes);
    found.emplace(site->pattern, site->stride_bytes);
  }
  for (SiteEvidence* site : copies) {
    if (site->pattern == Pattern::kUnknown && found.size() == 1 && !site->place.file.empty())
      std::tie(site->pattern, site->stride_bytes) = *found.begin();
  }
}

}  // namespace

CodePlace loop_of(CodePlace place) {
  const bool is_bare = place.file.empty() && place.function.empty() && place.module.empty();
  place.offset = is_bare ? place.offset / 256 : 0;
  if (!place.file.empty()) place.function.clear();
  place.library_function = place.library_module = "";
  return place;
}

void classify(std::span<SiteEvidence> sites, uint32_t cache_line_bytes) {
  std::map<std::tuple<CodePlace, size_t, uint32_t, bool>, Copies> operands;
  for (SiteEvidence& site : sites) {
    if (site.access_bytes == 0) continue;
    operands[{loop_of(site.place), site.object, site.access_bytes, site.is_write}].push_back(&site);
  }
  for (const auto& [operand, copies] : operands) classify_copies(copies, cache_line_bytes);
}

}  // namespace footfall
