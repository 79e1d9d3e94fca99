#include "model/block_expander.h"

#include <cstring>

#include "base/isa.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace footfall {

namespace {

constexpr uint64_t kMicrosecondsFrom1601To1970 = 11'644'473'600'000'000;

// Most blocks have at most four accesses. Writing four whether or not they are all there, and
// then moving on by the true number, leaves no branch that depends on the block.
constexpr size_t kGroupAccesses = 4;
constexpr size_t kPrefetchWords = 256;   // live records come from another core's cache
constexpr size_t kBatchAccesses = 1024;  // small enough to stay in the first-level cache
constexpr size_t kBatchCapacity = kBatchAccesses + kMaxBlockAccesses + kGroupAccesses;

struct alignas(64) Group {
  std::array<uint64_t, kGroupAccesses> offsets{};
  std::array<SiteId, kGroupAccesses> sites{};
  std::array<uint8_t, kGroupAccesses> words{};
  // The rest matters in a block's first group only, but for record_words.
  uint32_t more = 0;  // where the block's further groups start
  uint16_t record_words = kUndefinedBlockWords;
  uint8_t accesses = 0;
  uint8_t retired = 0;

  template <class AnyIsa>
  void expand(AnyIsa /*isa*/, const uint64_t* record, uint64_t* addresses,
              SiteId* out_sites) const {
    for (size_t i = 0; i < kGroupAccesses; ++i) addresses[i] = record[words[i]] + offsets[i];
    std::memcpy(out_sites, sites.data(), sizeof sites);
  }

#if defined(__x86_64__)
  [[FOOTFALL_AVX512]] void expand(Isa<64> /*isa*/, const uint64_t* record, uint64_t* addresses,
                                  SiteId* out_sites) const {
    if (record_words > 8) [[unlikely]] {
      return expand(Isa<16>{}, record, addresses, out_sites);
    }
    const __m512i values = _mm512_maskz_loadu_epi64(_bzhi_u32(0xff, record_words), record);
    const __m512i places =
        _mm512_maskz_cvtepu8_epi64(0xff, _mm_loadl_epi64(reinterpret_cast<const __m128i*>(&words)));
    const __m512i sums =
        _mm512_maskz_permutexvar_epi64(0xff, places, values) + _mm512_load_si512(&offsets);
    std::memcpy(addresses, &sums, sizeof offsets);
    std::memcpy(out_sites, sites.data(), sizeof sites);
  }
#endif
};

size_t further_groups(size_t accesses) {
  return accesses == 0 ? 0 : (accesses - 1) / kGroupAccesses;
}

class ImageExpander final : public ExecutionSink {
 public:
  explicit ImageExpander(std::unique_ptr<AccessSink> next) : next_(std::move(next)) {}

  void define(BlockId id, const Block& block) override {
    if (id >= firsts_.size()) {
      firsts_.resize(id + size_t{1});
      reserved_.resize(id + size_t{1});
    }
    Group& first = firsts_[id];
    const size_t further = further_groups(block.accesses.size());
    uint32_t more = first.more;
    if (further > reserved_[id]) {
      more = more_.size();
      more_.resize(more + further);
      reserved_[id] = further;
    }
    first = Group{.more = more,
                  .record_words = block.record_words,
                  .accesses = static_cast<uint8_t>(block.accesses.size()),
                  .retired = block.retired};
    std::fill_n(more_.begin() + more, further, Group{.record_words = block.record_words});

    for (size_t i = 0; i < block.accesses.size(); ++i) {
      Group& group = i < kGroupAccesses ? first : more_[more + i / kGroupAccesses - 1];
      const RecordedValue& address = block.accesses[i].address;
      // Word 0 is the header, a constant: taking it off here saves a test for each access.
      const uint64_t header = address.word == 0 ? record_header(id, block.record_words) : 0;
      group.offsets[i % kGroupAccesses] = address.offset - header;
      group.words[i % kGroupAccesses] = address.word;
      group.sites[i % kGroupAccesses] = block.accesses[i].site;
    }
  }

  void execute(std::span<const uint64_t> records) override {
    const uint64_t* record = records.data();
    const uint64_t* const end = record + records.size();
    while (record != end) {
      with_best_isa([&](auto isa) { record = fill(isa, record, end); });
      if (size_ >= kBatchAccesses) flush();
    }
  }

  void event(const Event& event) override {
    if (event.kind == EventKind::kThreadSwitch) {
      flush();
      batch_.thread = static_cast<ThreadId>(event.values[0]);
    } else if (event.kind == EventKind::kThreadExit) {
      flush();
      next_->end_thread(batch_.thread);
    } else if (event.kind == EventKind::kCounting) {
      flush();
      batch_.counted = event.values[0] != 0;
    } else if (event.kind == EventKind::kTime) {
      flush();
      batch_.time = event.values[0] / 1000 + kMicrosecondsFrom1601To1970;
    }
  }

  void set_stack(std::span<const Frame> /*frames*/) override {}

  void finish() override {
    flush();
    next_->finish();
  }

 private:
  // Returns the first record that did not fit in the batch.
  template <class AnyIsa>
  const uint64_t* fill(AnyIsa isa, const uint64_t* record, const uint64_t* end) {
    const std::span<const Group> firsts = firsts_;
    size_t size = size_;
    uint64_t instructions = 0;
    while (record != end && size < kBatchAccesses) {
      __builtin_prefetch(record + kPrefetchWords);
      const Group& first = entry_for(firsts, record, end);
      const size_t words = record_words(*record);
      const size_t accesses = first.accesses;
      instructions += first.retired;
      first.expand(isa, record, &addresses_[size], &sites_[size]);
      if (accesses > kGroupAccesses) {
        const Group* group = &more_[first.more];
        for (size_t i = kGroupAccesses; i < accesses; i += kGroupAccesses, ++group) {
          group->expand(isa, record, &addresses_[size + i], &sites_[size + i]);
        }
      }
      size += accesses;
      record += words;
    }
    size_ = size;
    batch_.instructions += instructions;
    return record;
  }

  void flush() {
    if (size_ == 0 && batch_.instructions == 0) return;
    batch_.addresses = {addresses_.data(), size_};
    batch_.sites = {sites_.data(), size_};
    next_->accept(batch_);
    size_ = 0;
    batch_.instructions = 0;
  }

  std::unique_ptr<AccessSink> next_;
  std::vector<Group> firsts_;      // by block id
  std::vector<uint8_t> reserved_;  // by block id: how many groups of more_ it owns
  std::vector<Group> more_;
  AccessBatch batch_;
  size_t size_ = 0;
  std::array<uint64_t, kBatchCapacity> addresses_{};
  std::array<SiteId, kBatchCapacity> sites_{};
};

}  // namespace

std::unique_ptr<ExecutionSink> BlockExpander::begin_image(const ImageInfo& image,
                                                          ExecutionSink* /*parent*/) {
  return std::make_unique<ImageExpander>(next_.begin_image(image));
}

}  // namespace footfall
