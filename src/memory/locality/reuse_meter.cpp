#include "memory/locality/reuse_meter.h"

#include <array>

#include "memory/locality/run_distances.h"

namespace footfall {

ReuseMeter::Run ReuseMeter::measure(ReuseHistory& history, std::span<const uint64_t> lines,
                                    uint32_t* distances) {
  const RunLinks links = linker_->link(lines);
  const std::span<uint32_t> numbers(numbers_.data(), links.lines.size());
  history.index.number(links.lines, numbers.data());
  measure_inside_run(links.previous, distances);
  std::array<uint32_t, kMaxRunTouches> far;
  std::array<uint16_t, kMaxRunTouches> ranks;
  rank_last_touches(links.lasts, lines.size(), ranks.data());
  history.stack.measure({numbers, ranks.data(), history.index.size()}, far.data());
  for (size_t k = 0; k < numbers.size(); ++k) distances[links.firsts[k]] = far[k];
  return {links, numbers};
}

}  // namespace footfall
