#pragma once

#include <utility>

#include "base/zeroed_array.h"
#include "memory/core/flat_map.h"
#include "memory/objects/object_map.h"

namespace footfall {

// Which objects have used each cache line of one process image. Most lines only ever have one.
class ObjectFootprints {
 public:
  // Returns, for each number up to `highest`, 1 + the first object that used that line, or 0.
  const uint32_t* first_owners(uint32_t highest) {
    first_owners_.grow(highest + size_t{1});
    return first_owners_.data();
  }

  // Returns whether the cache line with this number is new to the object.
  bool add(uint32_t number, ObjectId object) {
    first_owners_.grow(number + size_t{1});
    uint32_t& first = first_owners_[number];
    if (first == 0 || first == object + 1) return std::exchange(first, object + 1) == 0;
    later_owners_.reserve_more(1);
    auto& slot = later_owners_.slot(uint64_t{number / 32} * kMaxObjects + object);
    const bool is_new = (slot.value >> number % 32 & 1) == 0;
    slot.value |= 1U << number % 32;
    return is_new;
  }

 private:
  ZeroedArray<uint32_t> first_owners_;  // by number: 1 + an object, or 0
  FlatMap<uint64_t, 60> later_owners_;  // bitmaps of 32 numbers, keyed by range and object
};

}  // namespace footfall
