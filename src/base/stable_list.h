#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <vector>

namespace footfall {

// A list whose items never move, so that other threads may read them while one thread appends.
template <class T>
class StableList {
 public:
  size_t size() const { return size_.load(std::memory_order_acquire); }

  const T& operator[](size_t index) const {
    const size_t place = index + kFirstSegment;
    return starts_[std::bit_width(place)][place - std::bit_floor(place)];
  }

  void push_back(const T& item) {
    const size_t index = size_.load(std::memory_order_relaxed);
    const size_t place = index + kFirstSegment;
    std::vector<T>& segment = segments_[std::bit_width(place)];
    if (segment.empty()) {
      segment.reserve(place);
      starts_[std::bit_width(place)] = segment.data();
    }
    segment.push_back(item);
    size_.store(index + 1, std::memory_order_release);
  }

 private:
  static constexpr size_t kFirstSegment = 64;  // each is twice the one before

  std::array<std::vector<T>, 65> segments_;
  std::array<const T*, 65> starts_{};  // Other threads read these, and never the vectors.
  std::atomic<size_t> size_ = 0;
};

}  // namespace footfall
