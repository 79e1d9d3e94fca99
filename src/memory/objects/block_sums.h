#pragma once

#include "memory/objects/call_tree.h"
#include "model/image_expander.h"

namespace footfall {

// The counts of some blocks in one word, so that one addition takes in a block. They are in the
// order of an AccessGroup's.
class BlockSums {
 public:
  BlockSums() = default;
  // Each count starts where its top bit is reached just as it reaches its limit.
  BlockSums(uint64_t most_accesses, uint64_t most_instructions, uint64_t most_words)
      : packed_((kTop - most_accesses) | (kTop - most_instructions) << 32 |
                (kTop - most_words) << 48) {}

  void add(const AccessGroup& block) {
    packed_ += block.accesses | uint64_t{block.writes} << 16 | uint64_t{block.retired} << 32 |
               uint64_t{block.record_words} << 48;
  }
  bool is_at_limit() const { return (packed_ & (kTop | kTop << 32 | kTop << 48)) != 0; }
  uint64_t accesses() const { return packed_ & 0xffff; }
  uint64_t instructions() const { return packed_ >> 32 & 0xffff; }

  // Adds what has come since `earlier` to the node, with `entries`.
  template <class AnyIsa>
  void charge(AnyIsa isa, BlockSums earlier, uint64_t entries, CallTree::Node& node) const {
    add_counts(isa, (packed_ - earlier.packed_) << 16 >> 16 | entries << 48, node);
  }

 private:
  static constexpr uint64_t kTop = 1 << 15;

  static void add_counts(Isa<16> /*isa*/, uint64_t counts, CallTree::Node& node) {
    node.accesses += counts & 0xffff;
    node.writes += counts >> 16 & 0xffff;
    node.instructions += counts >> 32 & 0xffff;
    node.entries += counts >> 48;
  }
#if defined(__x86_64__)
  template <size_t Bytes>
  [[FOOTFALL_AVX2]] static void add_counts(Isa<Bytes> /*isa*/, uint64_t counts,
                                           CallTree::Node& node) {
    *reinterpret_cast<__m256i*>(&node) +=
        _mm256_cvtepu16_epi64(_mm_cvtsi64_si128(static_cast<int64_t>(counts)));
  }
#endif

  uint64_t packed_;
};

}  // namespace footfall
