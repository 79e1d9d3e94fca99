// Printing integers for listings of billions of rows: eight digits at a time, in one register, with
// no branch on the length. Each function returns the end of what it printed, and may scribble on
// the bytes after that, so callers leave kDigitSlack to spare.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace footfall {

constexpr size_t kDigitSlack = 16;
constexpr size_t kMaxDecimalDigits = 20;

namespace digits {

constexpr uint64_t kEachByte = 0x0101010101010101;
constexpr uint64_t kEightDigits = 100'000'000;

// The decimal digits of a value below 10^8, the first in the lowest byte.
inline uint64_t spread_decimal(uint64_t value) {
  const uint64_t fours = value / 10'000 | value % 10'000 << 32;
  const uint64_t high_twos = (fours * 10'486 >> 20) & 0x0000007f0000007f;  // each / 100
  const uint64_t twos = high_twos | (fours - high_twos * 100) << 16;
  const uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;  // each / 10
  return tens | (twos - tens * 10) << 8;
}

// The eight hex digits as text, the first in the lowest byte.
inline uint64_t hex_text(uint32_t value) {
  uint64_t nibbles = (value | uint64_t{value} << 16) & 0x0000ffff0000ffff;
  nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ff;
  nibbles = __builtin_bswap64((nibbles | nibbles << 4) & 0x0f * kEachByte);
  const uint64_t letters = (nibbles + 6 * kEachByte) >> 4 & kEachByte;
  return nibbles + '0' * kEachByte + letters * ('a' - '9' - 1);
}

inline char* put_word(char* out, uint64_t text, size_t count) {
  std::memcpy(out, &text, sizeof text);
  return out + count;
}

}  // namespace digits

inline char* put_text(char* out, std::string_view text) {
  std::memcpy(out, text.data(), text.size());
  return out + text.size();
}

// With leading zeros, for a value below 10^8.
inline char* put_eight_digits(char* out, uint64_t value) {
  return digits::put_word(out, digits::spread_decimal(value) + '0' * digits::kEachByte, 8);
}

inline char* put_decimal(char* out, uint64_t value) {
  using namespace digits;
  if (value >= kEightDigits) {
    return put_eight_digits(put_decimal(out, value / kEightDigits), value % kEightDigits);
  }
  const uint64_t spread = spread_decimal(value);
  const unsigned zeros = std::countr_zero(spread | uint64_t{1} << 56) / 8;
  return put_word(out, (spread + '0' * kEachByte) >> 8 * zeros, 8 - zeros);
}

// In lower case, with no prefix.
inline char* put_hex(char* out, uint64_t value) {
  using namespace digits;
  const unsigned zeros = std::countl_zero(value | 1) / 4;
  value <<= 4 * zeros;
  put_word(out, hex_text(static_cast<uint32_t>(value >> 32)), 8);
  put_word(out + 8, hex_text(static_cast<uint32_t>(value)), 8);
  return out + 16 - zeros;
}

// For a column whose values stay close together, such as timestamps: it keeps the text of all but
// the last eight digits.
class ClockPrinter {
 public:
  char* put(char* out, uint64_t value) {
    if (value < digits::kEightDigits) return put_decimal(out, value);
    if (value - base_ >= digits::kEightDigits) [[unlikely]] {
      base_ = value - value % digits::kEightDigits;
      length_ = put_decimal(lead_, value / digits::kEightDigits) - lead_;
    }
    std::memcpy(out, lead_, 16);
    return put_eight_digits(out + length_, value - base_);
  }

 private:
  uint64_t base_ = 0;
  size_t length_ = 0;
  char lead_[kMaxDecimalDigits + kDigitSlack] = {};
};

}  // namespace footfall
