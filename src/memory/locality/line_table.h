#pragma once

#include <span>

#include "base/isa.h"
#include "memory/core/flat_map.h"

namespace footfall {

// A value other than 0 for each cache line that one thread has touched, by CacheLineIndex number.
// It is an array while the thread has a good share of its process's lines, and otherwise a map.
class LineTable {
 public:
  // Replaces the value of numbers[k], which is 0 for a new line, with `renew(k, value)`.
  // `cache_line_count` is the index's size.
  template <class Renew>
  void update(std::span<const uint32_t> numbers, size_t cache_line_count, Renew renew) {
    choose_form(numbers.size(), cache_line_count);
    size_t added = 0;
    if (is_dense_) {
      for_each_loaded(numbers.data(), numbers.size(),
                      [&, all = dense_.data()](size_t k, size_t number) {
                        const uint32_t old = all[number];
                        added += old == 0 ? 1 : 0;
                        all[number] = renew(k, old);
                      });
      size_ += added;
      return;
    }
    for (const uint32_t number : numbers) sparse_.prefetch(number);
    for (size_t k = 0; k < numbers.size(); ++k) {
      auto& slot = sparse_.slot(numbers[k]);
      slot.value = renew(k, uint32_t{slot.value});
    }
    size_ = sparse_.size();
  }

  // Replaces every value with `change(value)`, which must keep 0 as it is.
  template <class Change>
  void change_all(Change change) {
    for (uint32_t& value : dense_.span()) value = change(value);
    for (auto& slot : sparse_.slots()) slot.value = change(slot.value);
  }

 private:
  static constexpr size_t kSmallTable = 2048;  // lines that any thread may be taken to have

  void choose_form(size_t more, size_t cache_line_count);

  bool is_dense_ = false;
  size_t size_ = 0;
  ZeroedArray<uint32_t> dense_;
  FlatMap<uint32_t, 75> sparse_;
};

}  // namespace footfall
