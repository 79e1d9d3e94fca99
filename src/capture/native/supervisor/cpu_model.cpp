#include "capture/native/supervisor/cpu_model.h"

#include <cpuid.h>

#include <cstring>

namespace footfall::native {

namespace {

using Answer = std::array<uint32_t, 4>;

Answer cache_of(uint32_t subleaf) {
  struct Cache {
    uint32_t type;
    uint32_t level;
    uint32_t ways;
    uint32_t sets;
  };
  constexpr std::array<Cache, 4> kCaches = {
      {{1, 1, 8, 64}, {2, 1, 8, 64}, {3, 2, 16, 1024}, {3, 3, 16, 8192}}};
  if (subleaf >= kCaches.size()) return {};
  const Cache& cache = kCaches[subleaf];
  return {cache.type | cache.level << 5 | 1 << 8, (cache.ways - 1) << 22 | 63, cache.sets - 1, 0};
}

// xsave still saves what the real processor has, so the area's size is the largest that any has.
Answer save_area_of(ProgramIsa isa, uint32_t subleaf) {
  constexpr uint32_t kLargestArea = 11008;
  if (subleaf == 0)
    return {static_cast<uint32_t>(enabled_state(isa)), kLargestArea, kLargestArea, 0};
  Answer real{};
  if (subleaf > 1 && subleaf < 64 && (enabled_state(isa) >> subleaf & 1) != 0)
    __cpuid_count(0xd, subleaf, real[0], real[1], real[2], real[3]);
  return real;
}

}  // namespace

uint64_t enabled_state(ProgramIsa isa) {
  if (isa != ProgramIsa::kHost)
    return isa == ProgramIsa::kV4 ? 0xe7 : isa == ProgramIsa::kV3 ? 7 : 3;
  Answer features{};
  __cpuid(1, features[0], features[1], features[2], features[3]);
  uint32_t low = 3;
  uint32_t high = 0;
  if ((features[2] & bit_OSXSAVE) != 0) __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return uint64_t{high} << 32 | low;
}

Answer modelled_cpuid(ProgramIsa isa, uint32_t leaf, uint32_t subleaf) {
  const auto from = [isa](ProgramIsa level, uint32_t bits) { return isa >= level ? bits : 0; };
  // The first of Intel's models that had each level: Nehalem, Haswell and Skylake's server.
  constexpr std::array<uint32_t, 3> kSignatures = {0x106a5, 0x306c3, 0x50654};
  constexpr uint32_t kAlwaysThere = 0x078bfbff;  // from the FPU to SSE2
  switch (leaf) {
    case 0:
      return {0xd, signature_INTEL_ebx, signature_INTEL_ecx, signature_INTEL_edx};
    case 1:
      return {kSignatures.at(static_cast<size_t>(isa)), 8 << 8,
              bit_SSE3 | bit_SSSE3 | bit_CMPXCHG16B | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT |
                  from(ProgramIsa::kV3,
                       bit_FMA | bit_MOVBE | bit_XSAVE | bit_OSXSAVE | bit_AVX | bit_F16C),
              kAlwaysThere};
    case 2:
      return {0xff01, 0, 0, 0};  // It says to ask leaf 4.
    case 4:
      return cache_of(subleaf);
    case 7:
      if (subleaf != 0) return {};
      return {0,
              from(ProgramIsa::kV3, bit_BMI | bit_AVX2 | bit_BMI2) |
                  from(ProgramIsa::kV4,
                       bit_AVX512F | bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL),
              0, 0};
    case 0xd:
      return isa >= ProgramIsa::kV3 ? save_area_of(isa, subleaf) : Answer{};
    case 0x80000000:
      return {0x80000008, 0, 0, 0};
    case 0x80000001:  // lahf and lzcnt; syscall, no-execute pages, rdtscp and long mode
      return {0, 0, 1 | from(ProgramIsa::kV3, 1 << 5), 1 << 11 | 1 << 20 | 1 << 27 | 1 << 29};
    case 0x80000002: {
      std::array<char, sizeof(Answer)> name{"x86-64-v2"};
      name[8] = static_cast<char>('2' + static_cast<int>(isa));
      Answer words{};
      std::memcpy(words.data(), name.data(), name.size());
      return words;
    }
    case 0x80000006:  // the second-level cache again
      return {0, 0, 1024 << 16 | 8 << 12 | 64, 0};
    case 0x80000007:  // The time stamp counter runs at a constant rate.
      return {0, 0, 0, 1 << 8};
    case 0x80000008:  // the bits of physical and of virtual addresses
      return {48 << 8 | 46, 0, 0, 0};
    default:
      return {};
  }
}

}  // namespace footfall::native
