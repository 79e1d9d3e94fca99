#include "memory/cache/page_table.h"

#include <bit>
#include <utility>

namespace footfall {

PageTable::PageTable(const MemoryConfig& config)
    : line_shift_(std::countr_zero(config.cache_line_bytes)),
      small_shift_(std::countr_zero(config.tlb.page_bytes) - line_shift_) {
  const uint64_t sets = config.tlb.sets();
  for (uint64_t shift = small_shift_ + 1; shift < key_bases_.size(); ++shift)
    key_bases_[shift] = (shift << 55) / sets * sets;
}

bool PageTable::touch(uint64_t key, unsigned shift) {
  used_shifts_ |= uint64_t{1} << shift;
  uint64_t& bits = touched_[key / 64];
  const uint64_t bit = uint64_t{1} << key % 64;
  return (std::exchange(bits, bits | bit) & bit) == 0;
}

void PageTable::erase(const Keys& keys) {
  // Returns whether the word is left empty.
  const auto clear = [&](auto& entry) {
    const uint64_t start = entry.first * 64;
    if (start > keys.last || start + 63 < keys.first) return false;
    entry.second &= ~(UINT64_MAX << (std::max(keys.first, start) - start) &
                      UINT64_MAX >> (start + 63 - std::min(keys.last, start + 63)));
    return entry.second == 0;
  };
  if (keys.last / 64 - keys.first / 64 >= touched_.size()) {
    erase_if(touched_, clear);
    return;
  }
  for (uint64_t word = keys.first / 64; word <= keys.last / 64; ++word) {
    if (const auto found = touched_.find(word); found != touched_.end() && clear(*found))
      touched_.erase(found);
  }
}

std::vector<PageTable::Keys> PageTable::discard(const AddressRange& range) {
  std::vector<Keys> all;
  for (uint64_t left = used_shifts_; left != 0; left &= left - 1) {
    const unsigned shift = std::countr_zero(left);
    const unsigned page_shift = shift + line_shift_;
    // The kernel splits a huge page that loses a part. A page of a size that the user has chosen
    // stands for several of the kernel's, and stays unless all of them go.
    const uint64_t within = (uint64_t{1} << page_shift) - 1;
    const bool is_split = shift != small_shift_;
    const uint64_t first =
        (range.start >> page_shift) + (!is_split && (range.start & within) != 0 ? 1 : 0);
    const uint64_t end =
        (range.end >> page_shift) + (is_split && (range.end & within) != 0 ? 1 : 0);
    if (first < end)
      erase(all.emplace_back(Keys{first + key_bases_[shift], end - 1 + key_bases_[shift]}));
  }
  return all;
}

}  // namespace footfall
