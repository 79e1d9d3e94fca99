#pragma once

#include "memory/locality/reuse_meter.h"

namespace footfall::test {

// The product's reuse distances in one address space.
class FastReuse {
 public:
  // At most kMaxRunTouches lines.
  void touch(std::span<const uint64_t> lines, uint32_t* distances) {
    meter_.measure(history_, lines, distances);
  }

 private:
  ReuseMeter meter_;
  ReuseHistory history_;
};

}  // namespace footfall::test
