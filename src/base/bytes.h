// Reading and writing binary data. ByteReader is the only way that bytes from a file are parsed:
// it throws instead of reading past the end.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/error.h"

namespace footfall {

static_assert(std::endian::native == std::endian::little, "fixed-size fields are copied as is");

constexpr uint64_t zigzag(uint64_t delta) { return (delta << 1) ^ (0 - (delta >> 63)); }
constexpr uint64_t unzigzag(uint64_t coded) { return (coded >> 1) ^ (0 - (coded & 1)); }

class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  std::string_view bytes(uint64_t count) {
    if (count > rest_.size()) throw BadData("a field runs past the end of its data");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <class T>
  T fixed() {
    static_assert(std::is_trivially_copyable_v<T>);
    T value;
    std::memcpy(&value, bytes(sizeof value).data(), sizeof value);
    return value;
  }

  // LEB128.
  template <class T = uint64_t>
  T varint(uint64_t most = std::numeric_limits<T>::max()) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = fixed<uint8_t>();
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte >= 0x80) continue;
      if (value > most) break;
      return static_cast<T>(value);
    }
    throw BadData("a number is out of range");
  }

  // A number of items to come. Each takes a byte or more, so the data itself bounds it.
  size_t count() { return varint(rest_.size()); }

  std::string_view text() { return bytes(varint()); }

 private:
  std::string_view rest_;
};

class ByteWriter {
 public:
  template <class T>
  void fixed(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    const auto* const start = reinterpret_cast<const char*>(&value);
    sizeof value == 1 ? out_.push_back(*start) : void(out_.append(start, sizeof value));
  }

  void varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) out_.push_back(static_cast<char>(value | 0x80));
    out_.push_back(static_cast<char>(value));
  }

  void bytes(std::string_view bytes) { out_.append(bytes); }

  void text(std::string_view text) {
    varint(text.size());
    bytes(text);
  }

  size_t size() const { return out_.size(); }
  std::string take() { return std::move(out_); }

 private:
  std::string out_;
};

}  // namespace footfall
