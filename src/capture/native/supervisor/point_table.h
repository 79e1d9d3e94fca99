#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "capture/native/supervisor/translator.h"

namespace footfall::native {

// The points of one address space's translated code. There are ten for each block and few lookups,
// so they are only appended, and found by a binary search.
class PointTable {
 public:
  // The next points lie in the unit of code that starts there.
  void begin_unit(uint64_t address) { last_ = units_.try_emplace(address).first; }

  // The address must be above those of the unit's earlier points.
  void add(uint64_t address, const Point& point) {
    last_->second.offsets.push_back(address - last_->first);
    last_->second.points.push_back(point);
  }

  // Null if the address is no point.
  const Point* find(uint64_t address) const {
    const auto after = units_.upper_bound(address);
    if (after == units_.begin()) return nullptr;
    const auto& [start, unit] = *std::prev(after);
    const auto found = std::ranges::lower_bound(unit.offsets, address - start, std::less());
    if (found == unit.offsets.end() || *found != address - start) return nullptr;
    return &unit.points[found - unit.offsets.begin()];
  }

 private:
  struct Unit {
    std::vector<uint32_t> offsets;
    std::vector<Point> points;
  };

  std::map<uint64_t, Unit> units_;  // by address
  std::map<uint64_t, Unit>::iterator last_;
};

}  // namespace footfall::native
