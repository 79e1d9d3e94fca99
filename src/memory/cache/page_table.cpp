#include "memory/cache/page_table.h"

#include <bit>
#include <utility>

#include "base/isa.h"

namespace footfall {

namespace {

uint64_t bits_of(const PageTable::Keys& keys, uint64_t word) {
  const uint64_t start = word * 64;
  if (start > keys.last || start + 63 < keys.first) return 0;
  return UINT64_MAX << (std::max(keys.first, start) - start) &
         UINT64_MAX >> (start + 63 - std::min(keys.last, start + 63));
}

}  // namespace

PageTable::PageTable(const MemoryConfig& config)
    : line_shift_(std::countr_zero(config.cache_line_bytes)),
      small_shift_(std::countr_zero(config.tlb.page_bytes) - line_shift_) {
  const uint64_t sets = config.tlb.sets();
  for (uint64_t shift = small_shift_ + 1; shift < key_bases_.size(); ++shift)
    key_bases_[shift] = (shift << 55) / sets * sets;
}

void PageTable::find_keys(const Visits& visits, uint64_t* __restrict keys) const {
  uint16_t largest = 0;
  with_best_isa([&largest, visits, keys, shift = uint64_t{small_shift_}](auto) {
    uint16_t most = 0;
    for (size_t k = 0; k < padded(visits.count); ++k) most = std::max(most, visits.page_shifts[k]);
    for (size_t k = 0; k < padded(visits.count); ++k) keys[k] = visits.lines[k] >> shift;
    largest = most;
  });
  for (size_t k = 0; largest > small_shift_ && k < visits.count; ++k)
    keys[k] = (visits.lines[k] >> visits.page_shifts[k]) + key_bases_[visits.page_shifts[k]];
}

// Returns how many of the keys are new.
uint64_t PageTable::insert(const Word& word) {
  if (word.bits == 0) return 0;
  uint64_t& bits = touched_[word.number];
  const uint64_t added = ~std::exchange(bits, bits | word.bits) & word.bits;
  return added != 0 ? std::popcount(added) : 0;
}

std::optional<CacheEvent::Kind> PageTable::touch(uint64_t key, unsigned shift) {
  constexpr unsigned kMostSplitBits = 18;
  used_shifts_ |= uint64_t{1} << shift | uint64_t{1} << small_shift_;
  uint64_t added = insert({key / 64, uint64_t{1} << key % 64});
  if (const unsigned bits = shift - small_shift_; added > 0 && bits > 0 && bits <= kMostSplitBits) {
    const uint64_t first = (key - key_bases_[shift]) << bits;
    const Keys small{first, first + (uint64_t{1} << bits) - 1};
    added = 0;
    for (uint64_t word = small.first / 64; word <= small.last / 64; ++word)
      added += insert({word, bits_of(small, word)});
  }
  if (added == 0) return std::nullopt;
  if (fresh_ && !was_absent((key - key_bases_[shift]) << (shift + line_shift_)))
    return CacheEvent::Kind::kUnknownPage;
  const bool is_again = given_back_ >= added;
  given_back_ -= std::min(given_back_, added);
  return is_again ? CacheEvent::Kind::kRefault : CacheEvent::Kind::kPageFault;
}

// Returns how many of the keys it had.
uint64_t PageTable::erase(const Keys& keys, std::vector<Word>* erased) {
  uint64_t count = 0;
  // Returns whether the word is left empty.
  const auto clear = [&](auto& entry) {
    const uint64_t bits = entry.second & bits_of(keys, entry.first);
    if (erased != nullptr && bits != 0) erased->push_back({entry.first, bits});
    entry.second ^= bits;
    count += std::popcount(bits);
    return entry.second == 0;
  };
  if (keys.last / 64 - keys.first / 64 >= touched_.size()) {
    erase_if(touched_, clear);
    return count;
  }
  for (uint64_t word = keys.first / 64; word <= keys.last / 64; ++word) {
    if (const auto found = touched_.find(word); found != touched_.end() && clear(*found))
      touched_.erase(found);
  }
  return count;
}

// Takes numbers of small pages.
void PageTable::move_to(uint64_t first, uint64_t end) {
  for (const auto& [number, bits] : std::exchange(unmapped_, {})) {
    const uint64_t start = number * 64 + first - first_unmapped_;
    for (const Word& part : {Word{start / 64, bits << start % 64},
                             Word{(start + 64) / 64, bits >> 1 >> (63 - start % 64)}})
      given_back_ -= std::min(
          given_back_, insert({part.number, part.bits & bits_of({first, end - 1}, part.number)}));
  }
}

std::vector<PageTable::Keys> PageTable::follow(const PageChange& change) {
  const unsigned small_bits = small_shift_ + line_shift_;
  const auto range = boost::icl::interval<uint64_t>::right_open(change.start, change.end);
  if (change.kind == PageChange::Kind::kUnknown) {
    fresh_.emplace();
    return {};
  }
  if (fresh_)
    change.kind == PageChange::Kind::kMovedHere ? fresh_->subtract(range) : fresh_->add(range);
  if (change.kind == PageChange::Kind::kMovedHere) {
    move_to(change.start >> small_bits, ((change.end - 1) >> small_bits) + 1);
    return {};
  }
  const bool may_move = change.kind == PageChange::Kind::kUnmapped;
  if (may_move) {
    unmapped_.clear();
    first_unmapped_ = change.start >> small_bits;
  }
  std::vector<Keys> all;
  for (uint64_t left = used_shifts_; left != 0; left &= left - 1) {
    const unsigned shift = std::countr_zero(left);
    const unsigned page_shift = shift + line_shift_;
    // The kernel splits a huge page that loses a part. A page of a size that the user has chosen
    // stands for several of the kernel's, and stays unless all of them go.
    const uint64_t within = (uint64_t{1} << page_shift) - 1;
    const bool is_split = shift != small_shift_;
    const uint64_t first =
        (change.start >> page_shift) + (!is_split && (change.start & within) != 0 ? 1 : 0);
    const uint64_t end =
        (change.end >> page_shift) + (is_split && (change.end & within) != 0 ? 1 : 0);
    if (first >= end) continue;
    all.push_back({first + key_bases_[shift], end - 1 + key_bases_[shift]});
    const uint64_t erased = erase(all.back(), may_move && !is_split ? &unmapped_ : nullptr);
    given_back_ += change.is_private_anonymous && !is_split ? erased : 0;
  }
  return all;
}

}  // namespace footfall
