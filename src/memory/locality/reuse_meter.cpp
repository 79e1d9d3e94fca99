#include "memory/locality/reuse_meter.h"

#include <algorithm>

#include "memory/core/run_distances.h"

namespace footfall {

ReuseMeter::Run ReuseMeter::measure(ReuseHistory& history, std::span<const uint64_t> lines,
                                    uint32_t* distances) {
  TouchParcel::Piece piece{.touches = static_cast<uint32_t>(lines.size())};
  std::ranges::copy(lines, parcel_.lines.begin());
  linker_->link(parcel_, piece);
  const RunLinks links = parcel_.links(piece);
  const std::span<uint32_t> numbers(parcel_.numbers.data(), links.lines.size());
  history.index.number(links.lines, numbers.data());
  measure_inside_run(links.previous, distances);
  history.stack.measure(links, numbers, history.index.size(), distances);
  return {links, numbers};
}

}  // namespace footfall
