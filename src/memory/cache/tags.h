// A set as a short array of tags, which a few vector operations search.
#pragma once

#include <type_traits>

#include "base/isa.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace footfall {

constexpr uint32_t kMaxSearchedWays = 24;
// The numbers of smaller lines would leave no bits for an empty way and an invalid one.
constexpr uint64_t kLeastTaggedLineBytes = 4;

// An empty way has the tag 0.
constexpr uint64_t tag_of(uint64_t line) { return line + 1; }
constexpr uint64_t line_with_tag(uint64_t tag) { return tag - 1; }
constexpr uint64_t kInvalidTag = uint64_t{1} << 63;
constexpr bool is_valid_tag(uint64_t tag) { return static_cast<int64_t>(tag) > 0; }

// A set's array has whole vectors.
constexpr uint32_t stride_for(uint32_t ways) { return (ways + 7) / 8 * 8; }

// Calls `use` with the stride as a constant.
template <class Use>
auto with_stride(uint32_t ways, Use use) {
  if (ways <= 8) return use(std::integral_constant<size_t, 8>{});
  if (ways <= 16) return use(std::integral_constant<size_t, 16>{});
  return use(std::integral_constant<size_t, kMaxSearchedWays>{});
}

// Each of these returns a mask with bit i set if set[i] is `tag`.

template <size_t Stride>
uint32_t find_tag(Isa<16> /*isa*/, const uint64_t* set, uint64_t tag) {
  uint32_t bits = 0;
  for (size_t i = 0; i < Stride; ++i) bits |= (set[i] == tag ? 1U : 0U) << i;
  return bits;
}

#if defined(__x86_64__)
template <size_t Stride>
[[FOOTFALL_AVX2]] uint32_t find_tag(Isa<32> /*isa*/, const uint64_t* set, uint64_t tag) {
  using Four = Vector<int64_t, 32>;
  uint32_t bits = 0;
  for (size_t at = 0; at < Stride; at += 4) {
    const Four equal = *reinterpret_cast<const Four*>(set + at) == static_cast<int64_t>(tag);
    bits |= static_cast<uint32_t>(_mm256_movemask_pd(reinterpret_cast<__m256d>(equal))) << at;
  }
  return bits;
}

template <size_t Stride>
[[FOOTFALL_AVX512]] uint32_t find_tag(Isa<64> /*isa*/, const uint64_t* set, uint64_t tag) {
  const __m512i wanted = _mm512_set1_epi64(static_cast<int64_t>(tag));
  uint32_t bits = 0;
  for (size_t at = 0; at < Stride; at += 8)
    bits |= uint32_t{_mm512_cmpeq_epi64_mask(_mm512_load_si512(set + at), wanted)} << at;
  return bits;
}
#endif

}  // namespace footfall
