#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

namespace footfall {

// Untyped storage for ZeroedArray.
class ZeroedMemory {
 public:
  ZeroedMemory() = default;
  ZeroedMemory(ZeroedMemory&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), bytes_(std::exchange(other.bytes_, 0)) {}
  ZeroedMemory& operator=(ZeroedMemory other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~ZeroedMemory();

  void* data() const { return data_; }
  void reserve(size_t bytes) {
    if (bytes > bytes_) enlarge(bytes);
  }

 private:
  void enlarge(size_t bytes);

  void* data_ = nullptr;
  size_t bytes_ = 0;
};

// An array whose new elements are all zero bytes, for the analyser's big tables. Unlike a vector
// it costs memory only where it is touched, grows without a copy, and asks for huge pages.
template <class T>
class ZeroedArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  ZeroedArray() = default;
  explicit ZeroedArray(size_t size) { grow(size); }

  // Never shrinks. Pointers into the array do not survive it.
  void grow(size_t size) {
    if (size <= size_) return;
    memory_.reserve(size * sizeof(T));
    size_ = size;
  }

  // The same, for elements that start with another value.
  void grow(size_t size, const T& value) {
    const size_t before = size_;
    grow(size);
    std::fill(data() + before, data() + size_, value);
  }
  void push_back(const T& value) { grow(size_ + 1, value); }

  size_t size() const { return size_; }
  T* data() { return static_cast<T*>(memory_.data()); }
  const T* data() const { return static_cast<const T*>(memory_.data()); }
  std::span<T> span() { return {data(), size_}; }
  std::span<const T> span() const { return {data(), size_}; }

  T& operator[](size_t index) {
    assert(index < size_);
    return data()[index];
  }
  const T& operator[](size_t index) const {
    assert(index < size_);
    return data()[index];
  }

 private:
  ZeroedMemory memory_;
  size_t size_ = 0;
};

}  // namespace footfall
