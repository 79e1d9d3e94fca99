// A set as a short array of tags, which a few vector operations search.
#pragma once

#include <type_traits>

#include "base/isa.h"
#include "memory/cache/events.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace footfall {

constexpr uint32_t kMaxSearchedWays = 24;
// The numbers of smaller lines would leave no bits for an empty way and for the flags.
constexpr uint64_t kLeastTaggedLineBytes = 8;

// An empty way has the tag 0.
constexpr uint64_t tag_of(uint64_t line) { return line + 1; }
constexpr uint64_t kInvalidTag = uint64_t{1} << 63;
constexpr uint64_t kDirtyTag = uint64_t{1} << 62;
constexpr uint64_t line_with_tag(uint64_t tag) { return (tag & ~(kInvalidTag | kDirtyTag)) - 1; }
constexpr bool is_valid_tag(uint64_t tag) { return static_cast<int64_t>(tag) > 0; }

// Appends events of one level, with two stores for each.
class EventWriter {
 public:
  EventWriter(CacheEvent* out, uint16_t level) : out_(out), level_(uint64_t{level} << 48) {}

  // The event stays only if `count` is 1.
  void add(uint64_t line, uint32_t origin, CacheEvent::Kind kind, size_t count = 1) {
    static_assert(offsetof(CacheEvent, kind) == 12 && offsetof(CacheEvent, level) == 14);
    const uint64_t rest = origin + (level_ + (uint64_t{static_cast<uint16_t>(kind)} << 32));
    out_->line = line;
    std::memcpy(reinterpret_cast<char*>(out_) + offsetof(CacheEvent, origin), &rest, sizeof rest);
    out_ += count;
  }
  CacheEvent* end() const { return out_; }

 private:
  CacheEvent* out_;
  uint64_t level_;
};

// A set's array has whole vectors.
constexpr uint32_t stride_for(uint32_t ways) { return (ways + 7) / 8 * 8; }

// Calls `use` with the stride as a constant.
template <class Use>
auto with_stride(uint32_t ways, Use use) {
  if (ways <= 8) return use(std::integral_constant<size_t, 8>{});
  if (ways <= 16) return use(std::integral_constant<size_t, 16>{});
  return use(std::integral_constant<size_t, kMaxSearchedWays>{});
}

// Each of these returns a mask with bit i set if set[i] is `tag`, whether it is dirty or not.

template <size_t Stride>
uint32_t find_tag(Isa<16> /*isa*/, const uint64_t* set, uint64_t tag) {
  uint32_t bits = 0;
  for (size_t i = 0; i < Stride; ++i) bits |= ((set[i] & ~kDirtyTag) == tag ? 1U : 0U) << i;
  return bits;
}

#if defined(__x86_64__)
template <size_t Stride>
[[FOOTFALL_AVX2]] uint32_t find_tag(Isa<32> /*isa*/, const uint64_t* set, uint64_t tag) {
  using Four = Vector<int64_t, 32>;
  uint32_t bits = 0;
  for (size_t at = 0; at < Stride; at += 4) {
    const Four equal = (*reinterpret_cast<const Four*>(set + at) &
                        static_cast<int64_t>(~kDirtyTag)) == static_cast<int64_t>(tag);
    bits |= static_cast<uint32_t>(_mm256_movemask_pd(reinterpret_cast<__m256d>(equal))) << at;
  }
  return bits;
}

template <size_t Stride>
[[FOOTFALL_AVX512]] uint32_t find_tag(Isa<64> /*isa*/, const uint64_t* set, uint64_t tag) {
  const __m512i wanted = _mm512_set1_epi64(static_cast<int64_t>(tag));
  uint32_t bits = 0;
  const __m512i compared = _mm512_set1_epi64(static_cast<int64_t>(~kDirtyTag));
  for (size_t at = 0; at < Stride; at += 8)
    bits |= uint32_t{_mm512_testn_epi64_mask(_mm512_load_si512(set + at) ^ wanted, compared)} << at;
  return bits;
}
#endif

// Returns whether the set held the line.
inline bool invalidate_in(uint64_t* set, uint32_t ways, uint64_t line) {
  uint32_t found = 0;
  with_stride(ways, [&](auto stride) {
    with_best_isa([&found, set, line](auto isa) {
      found = find_tag<decltype(stride)::value>(isa, set, tag_of(line));
    });
  });
  found &= (1U << ways) - 1;
  if (found != 0) set[std::countr_zero(found)] = tag_of(line) | kInvalidTag;
  return found != 0;
}

}  // namespace footfall
