#include "formats/tracedat/page.h"

namespace footfall::tracedat {

Page::Page(std::string_view bytes, const perf::Tracepoints& layout) {
  constexpr uint64_t kFollowsLoss = 1U << 31;
  constexpr uint64_t kCountsLoss = 1U << 30;
  perf::Fields page(bytes, layout.is_swapped);
  const auto long_number = [&]() -> uint64_t {
    return layout.long_bytes == 4 ? page.u32() : page.u64();
  };
  ticks_ = page.u64();
  const uint64_t commit = long_number();
  events_ = {page.bytes(commit % kCountsLoss), layout.is_swapped};
  if ((commit & kFollowsLoss) != 0) lost_ = (commit & kCountsLoss) != 0 ? long_number() : 0;
}

bool Page::advance() {
  // Lower types are an event's length, in words.
  enum Type : uint32_t { kLong = 0, kPadding = 29, kLongWait = 30, kNewTime = 31 };
  constexpr int kWaitBits = 27;
  constexpr int kNewTimeBits = 59;
  while (!events_.empty()) {
    const uint32_t word = events_.u32();
    const uint32_t type = events_.is_swapped() ? word >> kWaitBits : word % 32;
    const uint32_t wait = events_.is_swapped() ? word % (1U << kWaitBits) : word / 32;
    if (type == kPadding && wait == 0) {
      events_.bytes(events_.rest().size());
    } else if (type >= kLongWait) {
      if (type == kNewTime) ticks_ = ticks_ >> kNewTimeBits << kNewTimeBits;
      ticks_ += (uint64_t{events_.u32()} << kWaitBits) + wait;
    } else {
      ticks_ += wait;
      const uint64_t bytes =
          type == kLong || type == kPadding ? events_.u32() - uint64_t{4} : type * uint64_t{4};
      payload_ = events_.bytes(type == kPadding ? std::min<uint64_t>(bytes, events_.rest().size())
                                                : bytes);
      if (type != kPadding) return true;
    }
  }
  return false;
}

}  // namespace footfall::tracedat
