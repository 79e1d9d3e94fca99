#include "memory/cache/ordered_cache.h"

#include "base/isa.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace footfall {

namespace {

using Kind = CacheRequest::Kind;

constexpr size_t kRequestsAhead = 12;
constexpr size_t kLinesThatStayCached = 32 << 10;

// Each instruction set has a find() and a push(). find() returns a mask with bit i set if set[i] is
// `key`. push() inserts `key` at the front, shifting entries into the positions set in `moved`.

template <size_t Stride>
uint32_t find(Isa<16> /*isa*/, const uint64_t* set, uint64_t key) {
  for (size_t i = 0; i < Stride; ++i) {
    if (set[i] == key) return 1U << i;
  }
  return 0;
}

template <size_t Stride>
void push(Isa<16> /*isa*/, uint64_t* set, uint64_t key, uint32_t moved) {
  for (size_t i = 0; i < Stride && (moved >> i & 1) != 0; ++i) std::swap(key, set[i]);
}

#if defined(__x86_64__)
using Four = Vector<int64_t, 32>;

template <size_t Stride>
[[FOOTFALL_AVX2]] uint32_t find(Isa<32> /*isa*/, const uint64_t* set, uint64_t key) {
  uint32_t bits = 0;
  for (size_t at = 0; at < Stride; at += 4) {
    const Four equal = *reinterpret_cast<const Four*>(set + at) == static_cast<int64_t>(key);
    bits |= static_cast<uint32_t>(_mm256_movemask_pd(reinterpret_cast<__m256d>(equal))) << at;
  }
  return bits;
}

template <size_t Stride>
[[FOOTFALL_AVX2]] void push(Isa<32> /*isa*/, uint64_t* set, uint64_t key, uint32_t moved) {
  Four before = Four{} + static_cast<int64_t>(key);
  for (size_t at = 0; at < Stride; at += 4) {
    Four& part = *reinterpret_cast<Four*>(set + at);
    const Four shifted = __builtin_shufflevector(before, part, 3, 4, 5, 6);
    before = part;
    part = (Four{1, 2, 4, 8} << at & int64_t{moved}) == 0 ? before : shifted;
  }
}

template <size_t Stride>
[[FOOTFALL_AVX512]] uint32_t find(Isa<64> /*isa*/, const uint64_t* set, uint64_t key) {
  const __m512i wanted = _mm512_set1_epi64(static_cast<int64_t>(key));
  uint32_t bits = 0;
  for (size_t at = 0; at < Stride; at += 8) {
    bits |= uint32_t{_mm512_cmpeq_epi64_mask(_mm512_load_si512(set + at), wanted)} << at;
  }
  return bits;
}

template <size_t Stride>
[[FOOTFALL_AVX512]] void push(Isa<64> /*isa*/, uint64_t* set, uint64_t key, uint32_t moved) {
  __m512i before = _mm512_set1_epi64(static_cast<int64_t>(key));
  for (size_t at = 0; at < Stride; at += 8) {
    const __m512i part = _mm512_load_si512(set + at);
    _mm512_store_si512(set + at, _mm512_mask_alignr_epi64(part, moved >> at, part, before, 7));
    before = part;
  }
}
#endif

// Serves one request, and returns the end of the requests that it wrote to `out`.
template <size_t Stride, class AnyIsa>
CacheRequest* serve_one(AnyIsa isa, const CacheRequest request, uint64_t* set, uint32_t& dirty,
                        uint32_t ways, CacheRequest* out) {
  const uint32_t found = find<Stride>(isa, set, ~request.line) & ((1U << ways) - 1);
  const uint32_t was_dirty = dirty;
  const auto stores = static_cast<uint32_t>(request.kind);
  if (request.kind == Kind::kWriteback) {
    dirty = was_dirty | found;
    if (found == 0) *out++ = request;
  } else if (found != 0) {
    const uint32_t moved = found ^ (found - 1);
    push<Stride>(isa, set, ~request.line, moved);
    dirty = (was_dirty & ~moved) | (was_dirty << 1 & moved) | ((was_dirty & found) != 0 ? 1 : 0) |
            stores;
  } else {
    const uint64_t victim = ~set[ways - 1];
    push<Stride>(isa, set, ~request.line, UINT32_MAX);
    dirty = was_dirty << 1 | stores;
    *out++ = {request.line, request.origin, Kind::kLookup};
    if ((was_dirty >> (ways - 1) & 1) != 0) *out++ = {victim, request.origin, Kind::kWriteback};
  }
  return out;
}

}  // namespace

OrderedCache::OrderedCache(uint64_t sets, uint32_t ways)
    : index_(sets),
      ways_(ways),
      stride_((ways + 7) / 8 * 8),
      lines_(sets * stride_),
      dirty_(sets) {}

template <size_t Stride>
size_t OrderedCache::serve_with(std::span<const CacheRequest> requests, CacheRequest* const out) {
  size_t written = 0;
  with_best_isa([&written, requests, out, index = index_, ways = ways_, lines = lines_.data(),
                 dirty = dirty_.data(),
                 prefetched =
                     lines_.size() > kLinesThatStayCached ? requests.size() : 0](auto isa) {
    index.dispatch([&](auto set_of) {
      CacheRequest* next = out;
      for (size_t i = 0; i < requests.size(); ++i) {
        if (i + kRequestsAhead < prefetched) {
          const size_t ahead = set_of(requests[i + kRequestsAhead].line);
          for (size_t at = 0; at < Stride; at += 8) __builtin_prefetch(&lines[ahead * Stride + at]);
          __builtin_prefetch(&dirty[ahead]);
        }
        const size_t set = set_of(requests[i].line);
        next = serve_one<Stride>(isa, requests[i], &lines[set * Stride], dirty[set], ways, next);
      }
      written = next - out;
    });
  });
  return written;
}

size_t OrderedCache::serve(std::span<const CacheRequest> requests, CacheRequest* out) {
  if (stride_ == 8) return serve_with<8>(requests, out);
  return stride_ == 16 ? serve_with<16>(requests, out) : serve_with<kMaxWays>(requests, out);
}

}  // namespace footfall
