#include "memory/locality/line_table.h"

namespace footfall {

// The array takes 4 bytes for each of the process's lines, and the map 11 or more for each of the
// thread's. The gap between the two limits keeps changes of form rare.
void LineTable::choose_form(size_t more, size_t cache_line_count) {
  if (!is_dense_ && 4 * (size_ + kSmallTable) >= cache_line_count) {
    dense_.grow(cache_line_count);
    for (const auto& slot : sparse_.slots()) {
      if (slot.value != 0) dense_[slot.key] = slot.value;
    }
    sparse_ = {};
    is_dense_ = true;
  } else if (is_dense_ && 8 * (size_ + kSmallTable) < cache_line_count) {
    sparse_.reserve_more(size_);
    for (uint32_t number = 0; number < dense_.size(); ++number) {
      if (dense_[number] != 0) sparse_.slot(number).value = dense_[number];
    }
    dense_ = {};
    is_dense_ = false;
  }
  is_dense_ ? dense_.grow(cache_line_count) : sparse_.reserve_more(more);
}

}  // namespace footfall
