// What the sinks share that turn one image's records into batches of accesses.
#pragma once

#include <cstring>

#include "base/isa.h"
#include "model/accesses.h"
#include "model/execution.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace footfall {

// Most blocks have at most four accesses. Writing four whether or not they are all there, and
// then moving on by the true number, leaves no branch that depends on the block.
struct alignas(64) AccessGroup {
  static constexpr size_t kAccesses = 4;
  static constexpr size_t kShortWords = 8;

  std::array<uint64_t, kAccesses> offsets{};
  std::array<SiteId, kAccesses> sites{};
  std::array<uint8_t, kAccesses> words{};
  // The rest matters in a block's first group only, but for record_words.
  uint32_t tag = 0;  // A sink may keep what it likes here.
  uint16_t accesses = 0;
  uint16_t writes = 0;
  uint16_t retired = 0;
  uint16_t record_words = kUndefinedBlockWords;

  // Whether the group is all of its block, and the record fits in a vector.
  bool is_short() const { return accesses <= kAccesses && record_words <= kShortWords; }

  void expand(const uint64_t* record, uint64_t* addresses, SiteId* out_sites) const {
    for (size_t i = 0; i < kAccesses; ++i) addresses[i] = record[words[i]] + offsets[i];
    std::memcpy(out_sites, sites.data(), sizeof sites);
  }

  // For a short record. It may read kShortWords words from `record` on.
  template <class AnyIsa>
  void expand_short(AnyIsa /*isa*/, const uint64_t* record, uint64_t* addresses,
                    SiteId* out_sites) const {
    expand(record, addresses, out_sites);
  }

#if defined(__x86_64__)
  [[FOOTFALL_AVX512]] void expand_short(Isa<64> /*isa*/, const uint64_t* record,
                                        uint64_t* addresses, SiteId* out_sites) const {
    const __m512i places =
        _mm512_maskz_cvtepu8_epi64(0xff, _mm_loadl_epi64(reinterpret_cast<const __m128i*>(&words)));
    const __m512i sums = _mm512_maskz_permutexvar_epi64(0xff, places, _mm512_loadu_si512(record)) +
                         _mm512_load_si512(&offsets);
    std::memcpy(addresses, &sums, sizeof offsets);
    std::memcpy(out_sites, sites.data(), sizeof sites);
  }
#endif
};

class ImageExpander : public ExecutionSink {
 public:
  // After a fork, `parent` is the sink of the image that forked.
  ImageExpander(AccessConsumer& next, const ImageInfo& image, const ImageExpander* parent);

  void define(BlockId id, const Block& block) override;
  void event(const Event& event) override;
  void mark(const Mark& mark) override;
  void finish() override;

 protected:
  static constexpr size_t kPrefetchWords = 256;   // live records come from another core's cache
  static constexpr size_t kBatchAccesses = 1024;  // small enough to stay in the first-level cache
  static constexpr size_t kBatchCapacity =
      kBatchAccesses + kMaxBlockAccesses + AccessGroup::kAccesses;

  // Writes a record's accesses from position `at` of the batch on.
  void expand(const AccessGroup& first, const uint64_t* record, size_t at) {
    const size_t accesses = first.accesses;
    first.expand(record, &addresses_[at], &sites_[at]);
    const AccessGroup* group = more_.data() + further_[record_block(*record)].start;
    for (size_t i = AccessGroup::kAccesses; i < accesses; i += AccessGroup::kAccesses, ++group)
      group->expand(record, &addresses_[at + i], &sites_[at + i]);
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

  std::vector<AccessGroup> firsts_;  // by block id
  AccessBatch batch_;
  size_t size_ = 0;
  std::array<uint64_t, kBatchCapacity> addresses_{};
  std::array<SiteId, kBatchCapacity> sites_{};

 private:
  // The groups of more_ that a block owns.
  struct FurtherGroups {
    uint32_t start = 0;
    uint32_t count = 0;
  };

  std::unique_ptr<AccessSink> next_;
  bool has_shared_memory_ = false;
  std::vector<FurtherGroups> further_;  // by block id
  std::vector<AccessGroup> more_;
};

}  // namespace footfall
