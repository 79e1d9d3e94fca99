// What the sinks share that turn one image's records into batches of accesses.
#pragma once

#include <cstring>

#include "base/isa.h"
#include "base/zeroed_array.h"
#include "model/accesses.h"
#include "model/execution.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace footfall {

// The accesses of a batch that is being filled.
struct alignas(64) AccessColumns {
  static constexpr size_t kFull = 1024;  // small enough to stay in the first-level cache
  static constexpr size_t kRoom = kFull + kMaxBlockAccesses + 9;

  std::array<uint64_t, kRoom> addresses{};
  std::array<SiteId, kRoom> sites{};
  std::array<uint8_t, kRoom> sizes{};
};

// Most blocks have at most eight accesses. Writing eight whether or not they are all there, and
// then moving on by the true number, leaves no branch that depends on the block.
struct alignas(64) AccessGroup {
  static constexpr size_t kAccesses = 8;
  static constexpr size_t kShortWords = 8;
  static constexpr uint32_t kNotShort = UINT32_MAX;

  std::array<uint64_t, kAccesses> offsets{};
  std::array<SiteId, kAccesses> sites{};
  std::array<uint8_t, kAccesses> words{};
  std::array<uint8_t, kAccesses> sizes{};
  // The rest matters in a block's first group only.
  uint16_t accesses = 0;
  uint16_t writes = 0;
  uint16_t retired = 0;
  uint16_t record_words = kUndefinedBlockWords;
  // The header of its records, if the group is all of its block and a record fits in a vector.
  // Otherwise no record of the block has this header.
  uint32_t short_header = kNotShort;
  uint32_t tag = 0;  // A sink may keep what it likes here.

  // It writes kAccesses places at most, from `at` on.
  void expand(const uint64_t* record, size_t count, AccessColumns& out, size_t at) const {
    constexpr size_t kHalf = kAccesses / 2;
    for (size_t i = 0; i < kHalf; ++i) out.addresses[at + i] = record[words[i]] + offsets[i];
    if (count > kHalf) {
      for (size_t i = kHalf; i < kAccesses; ++i)
        out.addresses[at + i] = record[words[i]] + offsets[i];
    }
    std::memcpy(&out.sites[at], sites.data(), sizeof sites);
    std::memcpy(&out.sizes[at], sizes.data(), sizeof sizes);
  }

  // For a short record. It may read kShortWords words from `record` on.
  template <class AnyIsa>
  void expand_short(AnyIsa /*isa*/, const uint64_t* record, size_t count, AccessColumns& out,
                    size_t at) const {
    expand(record, count, out, at);
  }

#if defined(__x86_64__)
  [[FOOTFALL_AVX512]] void expand_short(Isa<64> /*isa*/, const uint64_t* record, size_t /*count*/,
                                        AccessColumns& out, size_t at) const {
    const __m512i places =
        _mm512_maskz_cvtepu8_epi64(0xff, _mm_loadl_epi64(reinterpret_cast<const __m128i*>(&words)));
    _mm512_storeu_si512(&out.addresses[at],
                        _mm512_maskz_permutexvar_epi64(0xff, places, _mm512_loadu_si512(record)) +
                            _mm512_load_si512(&offsets));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(&out.sites[at]),
                        _mm256_load_si256(reinterpret_cast<const __m256i*>(&sites)));
    std::memcpy(&out.sizes[at], sizes.data(), sizeof sizes);
  }
#endif
};

class ImageExpander : public ExecutionSink {
 public:
  // After a fork, `parent` is the sink of the image that forked. With a catalog, the batches have
  // sizes.
  ImageExpander(AccessConsumer& next, const ImageInfo& image, const ImageExpander* parent,
                const Catalog* catalog);

  void define(BlockId id, const Block& block) override;
  void event(const Event& event) override;
  void mark(const Mark& mark) override;
  void finish() override;

 protected:
  static constexpr size_t kPrefetchWords = 256;  // live records come from another core's cache

  // Writes a record's accesses from position `at` of the batch on. `has_slack` says whether
  // kShortWords words can be read from the record on.
  template <class AnyIsa>
  void expand(AnyIsa isa, const AccessGroup& first, const uint64_t* record, bool has_slack,
              size_t at) {
    const size_t accesses = first.accesses;
    const bool is_short = has_slack && first.record_words <= AccessGroup::kShortWords;
    const auto take = [&](const AccessGroup& group, size_t i) {
      is_short ? group.expand_short(isa, record, accesses - i, columns_, at + i)
               : group.expand(record, accesses - i, columns_, at + i);
    };
    take(first, 0);
    if (accesses <= AccessGroup::kAccesses) return;
    const AccessGroup* group = more_.data() + further_[record_block(*record)].start;
    for (size_t i = AccessGroup::kAccesses; i < accesses; i += AccessGroup::kAccesses)
      take(*group++, i);
  }

  // Gives out the batch, and starts another.
  virtual void flush();
  // A sink may give another batch in its place.
  virtual void pass_on(const AccessBatch& batch) { next_->accept(batch); }
  // Tells the next sink of a change to the mappings, after the accesses so far.
  void remap(const Event& event);
  // Tells the next sink of it, after the accesses so far.
  void order(const Ordering& ordering);
  void give(CodeSample sample);

  AccessSink& next() { return *next_; }

  ZeroedArray<AccessGroup> firsts_;  // by block id
  AccessBatch batch_;
  size_t size_ = 0;
  AccessColumns columns_;

 private:
  // The groups of more_ that a block owns.
  struct FurtherGroups {
    uint32_t start = 0;
    uint32_t count = 0;
  };

  std::unique_ptr<AccessSink> next_;
  const Catalog* sizes_from_;
  bool has_shared_memory_ = false;
  std::vector<FurtherGroups> further_;  // by block id
  ZeroedArray<AccessGroup> more_;
};

}  // namespace footfall
