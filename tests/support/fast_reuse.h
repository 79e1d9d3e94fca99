#pragma once

#include <algorithm>
#include <memory>

#include "analysis/memory/line_index.h"
#include "analysis/memory/reuse_stack.h"
#include "analysis/memory/run_linker.h"

namespace footfall::test {

// The product's reuse distances alone, on one thread, with nothing else of the analysis.
class FastReuse {
 public:
  // At most kMaxRunTouches lines.
  void touch(std::span<const uint64_t> lines, uint32_t* distances) {
    TouchParcel::Piece piece{.touches = static_cast<uint32_t>(lines.size())};
    std::ranges::copy(lines, parcel_.lines.begin());
    linker_->link(parcel_, piece);
    const RunLinks links = parcel_.links(piece);
    const std::span<const uint32_t> numbers = index_.number(lines, links.firsts);
    stack_.measure(links, numbers, index_.size(), distances);
  }

 private:
  TouchParcel parcel_;
  std::unique_ptr<RunLinker> linker_ = std::make_unique<RunLinker>();
  LineIndex index_;
  ReuseStack stack_;
};

}  // namespace footfall::test
