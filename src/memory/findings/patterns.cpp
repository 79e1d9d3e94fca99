// A compiler that unrolls a loop makes several instructions of one operand. Each gets only a share
// of the operand's samples, so the copies are judged together.
#include "memory/findings/patterns.h"

#include <algorithm>
#include <map>
#include <set>

namespace footfall {

namespace {

constexpr uint64_t kEnoughSamples = Steps::kEnoughSamples;
constexpr int64_t kMostUnrolledLines = 8;

using Copies = std::vector<Evidence*>;

void classify_one(Evidence& cell, const Dependence& pooled, uint32_t cache_line_bytes) {
  const Steps& steps = cell.steps;
  if (steps.has_one_step()) {
    const auto stride = static_cast<int64_t>(steps.stride);
    // A sweep that is unrolled by hand has its copies on several lines.
    const bool fills_lines =
        cell.caused.line_use >= 0.75 && stride <= kMostUnrolledLines * cache_line_bytes;
    cell.pattern = stride == 0                                  ? Pattern::kConstant
                   : stride <= cell.access_bytes || fills_lines ? Pattern::kSequential
                                                                : Pattern::kStrided;
    if (cell.pattern == Pattern::kStrided) cell.stride_bytes = steps.leader < 0 ? -stride : stride;
  } else if (steps.short_ones * 10 >= steps.total * 7) {
    cell.pattern = Pattern::kSequential;
  } else {
    const Dependence& known = cell.dependence.samples >= kEnoughSamples ? cell.dependence : pooled;
    const bool is_chained = known.samples >= kEnoughSamples && known.chained * 2 >= known.samples;
    cell.pattern = is_chained ? Pattern::kPointerChasing : Pattern::kIrregular;
  }
}

void classify_copies(const Copies& copies, uint32_t cache_line_bytes) {
  Dependence pooled;
  for (const Evidence* cell : copies) {
    pooled.samples += cell->dependence.samples;
    pooled.chained += cell->dependence.chained;
  }
  std::set<std::pair<Pattern, int64_t>> found;
  for (Evidence* cell : copies) {
    if (cell->steps.total < kEnoughSamples) continue;
    classify_one(*cell, pooled, cache_line_bytes);
    found.emplace(cell->pattern, cell->stride_bytes);
  }
  for (Evidence* cell : copies) {
    if (cell->pattern == Pattern::kUnknown && found.size() == 1 && !cell->place.file.empty())
      std::tie(cell->pattern, cell->stride_bytes) = *found.begin();
  }
}

}  // namespace

CodePlace loop_of(CodePlace place) {
  const bool is_bare = place.file.empty() && place.function.empty() && place.module.empty();
  place.offset = is_bare ? place.offset / 256 : 0;
  if (!place.file.empty()) place.function.clear();
  return place;
}

void classify(std::span<Evidence> cells, uint32_t cache_line_bytes) {
  std::map<std::tuple<CodePlace, size_t, uint32_t, bool>, Copies> operands;
  for (Evidence& cell : cells) {
    if (cell.access_bytes == 0) continue;
    operands[{loop_of(cell.place), cell.object, cell.access_bytes, cell.is_write}].push_back(&cell);
  }
  for (const auto& [operand, copies] : operands) classify_copies(copies, cache_line_bytes);
}

}  // namespace footfall
