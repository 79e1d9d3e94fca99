#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

#include "base/zeroed_array.h"

namespace footfall {

// How many lookups ahead a loop prefetches when its table covers the whole footprint.
constexpr size_t kPrefetchDistance = 24;

// A hash map from an integer to a non-zero 32-bit value, without erase. The analyser can spend only
// a few bytes per cache line and must prefetch its lookups, and no library map offers packed slots,
// growth by less than double, and the address of a key's slot.
template <class Key, unsigned MaxLoadPercent>
class FlatMap {
 public:
  struct [[gnu::packed, gnu::aligned(4)]] Slot {
    Key key;
    uint32_t value;  // 0 in an empty slot
  };

  // Makes room for `count` more keys. Slots stay where they are until the next call.
  void reserve_more(size_t count) {
    if ((size_ + count) * 100 > slots_.size() * load_percent()) grow(size_ + count);
  }

  void prefetch(Key key) const { __builtin_prefetch(slots_.data() + home(key, slots_.size())); }

  // If the slot's value is 0 the key is new, and the caller must give it a value.
  Slot& slot(Key key) {
    Slot& found = probe(key);
    if (found.value == 0) {
      found.key = key;
      ++size_;
    }
    return found;
  }

  // Looks keys up in a hot loop, until the next call of reserve_more().
  struct Finder {
    Slot* slots;
    size_t count;

    // Returns where the search for the key begins. A loop that calls only this becomes vector code.
    uint32_t home_of(Key key) const { return home(key, count); }
    void prefetch_at(size_t place) const { __builtin_prefetch(slots + place); }
    // Takes the key's home. It returns 0 if there is no such key.
    uint32_t find_from(size_t place, Key key) const {
      return probe(slots, count, place, key).value;
    }
  };
  Finder finder() { return {slots_.data(), slots_.size()}; }

  // Removes every key but keeps the capacity.
  void clear() {
    std::ranges::fill(slots_.span(), Slot{});
    size_ = 0;
  }

  size_t size() const { return size_; }
  std::span<Slot> slots() { return slots_.span(); }

 private:
  // A small table can afford to be sparse, and so to have few collisions.
  unsigned load_percent() const { return slots_.size() < (1 << 15) ? 25 : MaxLoadPercent; }

  // Multiplying by the golden ratio spreads the keys of a sweep evenly.
  static size_t home(Key key, size_t count) {
    return (key * uint64_t{0x9e3779b97f4a7c15} >> 32) * count >> 32;
  }

  static Slot& probe(Slot* slots, size_t count, size_t place, Key key) {
    Slot* slot = slots + place;
    while (slot->key != key && slot->value != 0) [[unlikely]] {
        if (++slot == slots + count) slot = slots;
      }
    return *slot;
  }
  Slot& probe(Key key) {
    return probe(slots_.data(), slots_.size(), home(key, slots_.size()), key);
  }

  void grow(size_t keys) {
    const size_t least = keys * 100 / load_percent() + 1;
    ZeroedArray<Slot> old = std::exchange(slots_, ZeroedArray<Slot>(least + least / 2));
    for (const Slot& entry : old.span()) {
      if (entry.value != 0) probe(entry.key) = entry;
    }
  }

  ZeroedArray<Slot> slots_;
  size_t size_ = 0;
};

}  // namespace footfall
