// Choosing vector code at run time, so that one binary runs on every machine.
//
//   with_best_isa([&](auto isa) { ... Vector<uint16_t, isa.kBytes> ... });
//
// compiles the lambda, and all that it calls inline, once for each instruction set.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#if defined(__SSE2__)
#include <immintrin.h>
#endif

// Attributes for a function that only kernels of that instruction set call.
#define FOOTFALL_AVX2 gnu::target("avx2,bmi,bmi2,lzcnt,popcnt,prfchw")
#define FOOTFALL_AVX512 \
  gnu::target("avx512f,avx512bw,avx512cd,avx512dq,avx512vl,bmi,bmi2,lzcnt,popcnt,prfchw")

namespace footfall {

enum class IsaLevel { kBaseline, kAvx2, kAvx512 };

// Call this in a function that only prefetches, or GCC drops the calls of it.
inline void keep_prefetches() { __asm__ volatile(""); }

// The best that this processor has, unless limit_isa() has lowered it.
IsaLevel isa_level();

// For tests, which hold every level to the same results. No other thread may be running.
void limit_isa(IsaLevel most);

template <size_t Bytes>
struct Isa {
  static constexpr size_t kBytes = Bytes;  // of a vector register
};

template <class T, size_t Bytes>
struct VectorOf {
  using Type [[gnu::vector_size(Bytes)]] = T;
};
template <class T, size_t Bytes>
using Vector = typename VectorOf<T, Bytes>::Type;

// These load 32-bit numbers into 64-bit lanes. GCC 12 takes several instructions
// for what the later instruction sets do in one.
template <class Wide>
void load_widened(const uint32_t* from, Wide& lanes) {
  for (size_t i = 0; i < sizeof lanes / sizeof lanes[0]; ++i) lanes[i] = from[i];
}
#if defined(__x86_64__)
[[FOOTFALL_AVX2]] inline void load_widened(const uint32_t* from, Vector<uint64_t, 32>& lanes) {
  lanes = reinterpret_cast<Vector<uint64_t, 32>>(
      _mm256_cvtepu32_epi64(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
}
[[FOOTFALL_AVX512]] inline void load_widened(const uint32_t* from, Vector<uint64_t, 64>& lanes) {
  lanes = reinterpret_cast<Vector<uint64_t, 64>>(_mm512_maskz_cvtepu32_epi64(
      0xff, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from))));
}
#endif

// These load bytes into 64-bit lanes.
template <class Wide>
void load_widened_bytes(const uint8_t* from, Wide& lanes) {
  for (size_t i = 0; i < sizeof lanes / sizeof lanes[0]; ++i) lanes[i] = from[i];
}
#if defined(__x86_64__)
[[FOOTFALL_AVX2]] inline void load_widened_bytes(const uint8_t* from, Vector<uint64_t, 32>& lanes) {
  int32_t bytes = 0;
  std::memcpy(&bytes, from, sizeof bytes);
  lanes = reinterpret_cast<Vector<uint64_t, 32>>(_mm256_cvtepu8_epi64(_mm_cvtsi32_si128(bytes)));
}
[[FOOTFALL_AVX512]] inline void load_widened_bytes(const uint8_t* from,
                                                   Vector<uint64_t, 64>& lanes) {
  lanes = reinterpret_cast<Vector<uint64_t, 64>>(
      _mm512_maskz_cvtepu8_epi64(0xff, _mm_loadl_epi64(reinterpret_cast<const __m128i*>(from))));
}
#endif

using Bytes16 = Vector<int8_t, 16>;

// Bit i is set where lane i of a comparison's result is true.
inline unsigned lane_bits(Bytes16 lanes) {
#if defined(__SSE2__)
  return static_cast<unsigned>(_mm_movemask_epi8(reinterpret_cast<__m128i>(lanes)));
#else
  uint64_t halves[2];
  std::memcpy(halves, &lanes, sizeof halves);
  const auto gather = [](uint64_t half) {
    return static_cast<unsigned>((half & 0x8040201008040201) * 0x0101010101010101 >> 56);
  };
  return gather(halves[0]) | gather(halves[1]) << 8;
#endif
}

inline Bytes16 load_bytes16(const void* from) {
  Bytes16 lanes;
  std::memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

// Bit i is set where bytes[i] is above `limit`, for 64 bytes. All must be below 128.
inline uint64_t bytes_above(const uint8_t* bytes, int8_t limit) {
  uint64_t bits = 0;
  for (size_t at = 0; at < 64; at += sizeof(Bytes16)) {
    bits |= uint64_t{lane_bits(load_bytes16(bytes + at) > limit)} << at;
  }
  return bits;
}

// Calls `visit(i)` in order for each of `count` bytes that is above `limit`. It reads on to the
// next multiple of 64.
//
// Hot loops mark what they keep and leave the rest to this. Appending to a list as they went
// would make a store's address depend on a load, and then every table lookup waits for the last.
template <class Visit>
void for_each_above(const uint8_t* bytes, size_t count, int8_t limit, Visit visit) {
  for (size_t at = 0; at < count; at += 64) {
    uint64_t bits = bytes_above(bytes + at, limit);
    if (count - at < 64) bits &= (uint64_t{1} << (count - at)) - 1;
    for (; bits != 0; bits &= bits - 1) visit(at + std::countr_zero(bits));
  }
}

// Calls `visit(i, keys[i])` for each of `Count` keys, having loaded them all first. A load that
// follows a store to a table may have to wait until that store's place is known.
template <size_t Count, class Key, class Visit>
void for_each_loaded(const Key* keys, Visit visit) {
  size_t loaded[Count];
#pragma GCC unroll 8
  for (size_t i = 0; i < Count; ++i) {
    loaded[i] = keys[i];
    __asm__ volatile("" : "+r"(loaded[i]));
  }
#pragma GCC unroll 8
  for (size_t i = 0; i < Count; ++i) visit(i, loaded[i]);
}

template <class Key, class Visit>
void for_each_loaded(const Key* keys, size_t count, Visit visit) {
  constexpr size_t kEach = 4;
  size_t at = 0;
  for (; at + kEach <= count; at += kEach)
    for_each_loaded<kEach>(keys + at, [&](size_t i, size_t key) { visit(at + i, key); });
  for (; at < count; ++at) visit(at, keys[at]);
}

// Each of these runs a copy of the kernel, whose captures can then stay in registers. A copy that
// the caller made would be read in wider pieces than it was written in, and the loads would stall.
namespace isa_detail {

template <class Kernel>
[[gnu::flatten, gnu::noinline]] void baseline(const Kernel& kernel) {
  Kernel{kernel}(Isa<16>{});
}

#if defined(__x86_64__)
template <class Kernel>
[[gnu::flatten, FOOTFALL_AVX2]] void avx2(const Kernel& kernel) {
  Kernel{kernel}(Isa<32>{});
}

template <class Kernel>
[[gnu::flatten, FOOTFALL_AVX512]] void avx512(const Kernel& kernel) {
  Kernel{kernel}(Isa<64>{});
}
#endif

}  // namespace isa_detail

template <class Kernel>
void with_best_isa(const Kernel& kernel) {
#if defined(__x86_64__)
  const IsaLevel level = isa_level();
  if (level == IsaLevel::kAvx512) return isa_detail::avx512(kernel);
  if (level == IsaLevel::kAvx2) return isa_detail::avx2(kernel);
#endif
  isa_detail::baseline(kernel);
}

// Returns 0 if there are no values.
inline uint32_t highest_of(std::span<const uint32_t> values) {
  uint32_t highest = 0;
  with_best_isa([&highest, values](auto) {
    uint32_t most = 0;
    for (const uint32_t value : values) most = value > most ? value : most;
    highest = most;
  });
  return highest;
}

}  // namespace footfall
