#include "memory/core/page_sizes.h"

#include <bit>

namespace footfall {

PageSizes::PageSizes(const MemoryConfig& config)
    : is_fixed_(config.tlb.is_page_size_fixed),
      policy_(config.huge_pages),
      line_shift_(std::countr_zero(config.cache_line_bytes)),
      small_shift_(std::countr_zero(config.tlb.page_bytes) - line_shift_),
      frame_shift_(kFrameBits - std::min(line_shift_, kFrameBits)) {}

void PageSizes::follow(const Mappings& mappings) {
  const bool may_be_huge =
      policy_ == HugePagePolicy::kAlways || mappings.has_asked_for_huge_pages();
  mappings_ = may_be_huge && !is_fixed_ ? &mappings : nullptr;
  ++version_;
}

uint32_t PageSizes::judge(uint64_t frame) const {
  const uint64_t start = frame << kFrameBits;
  const Mappings::Area area = mappings_->at(start);
  if (area.end - start < uint64_t{1} << kFrameBits) return small_shift_;
  const Mappings::Kind& kind = area.kind;
  if (kind.page_shift >= kFrameBits) return kind.page_shift - line_shift_;
  const bool is_wanted =
      kind.advice == Mappings::Advice::kHugePages
          ? policy_ != HugePagePolicy::kNever
          : kind.advice == Mappings::Advice::kNone && policy_ == HugePagePolicy::kAlways;
  return kind.is_private_anonymous && is_wanted ? frame_shift_ : small_shift_;
}

}  // namespace footfall
