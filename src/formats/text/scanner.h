#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "base/isa.h"

namespace footfall::text {

constexpr uint8_t kNotHex = 0xff;
constexpr std::array<uint8_t, 256> kHexDigits = [] {
  std::array<uint8_t, 256> digits{};
  digits.fill(kNotHex);
  for (uint8_t i = 0; i < 10; ++i) digits['0' + i] = i;
  for (uint8_t i = 0; i < 6; ++i) digits['a' + i] = digits['A' + i] = 10 + i;
  return digits;
}();

// Takes values off the front of a line. A method that returns false has taken nothing.
class Scanner {
 public:
  // With `has_slack`, Input::kSlack bytes after the line may be read, which makes numbers faster.
  explicit Scanner(std::string_view line, bool has_slack = false)
      : at_(line.data()), end_(line.data() + line.size()), has_slack_(has_slack) {}

  void skip(size_t count) { at_ += count; }

  std::string_view rest() const { return {at_, static_cast<size_t>(end_ - at_)}; }

  bool take(char c) {
    if (at_ == end_ || *at_ != c) return false;
    ++at_;
    return true;
  }

  void skip_blanks() {
    while (at_ != end_ && is_blank(*at_)) ++at_;
  }

  // Whether a value may end here. Takes the blanks that follow.
  bool gap() {
    if (at_ != end_ && !is_blank(*at_) && *at_ != '#') return false;
    skip_blanks();
    return true;
  }

  // Whether there is no more, or only a comment.
  bool at_end() const { return at_ == end_ || *at_ == '#'; }

  // Up to a blank, and then the blanks.
  std::string_view word() {
    const char* const start = at_;
    while (at_ != end_ && !is_blank(*at_) && *at_ != '#') ++at_;
    const std::string_view taken(start, at_ - start);
    skip_blanks();
    return taken;
  }

  bool has_hex_prefix() const { return end_ - at_ >= 2 && at_[0] == '0' && (at_[1] | 0x20) == 'x'; }

  // With or without 0x.
  bool hex(uint64_t& value) {
    const char* const start = at_ + (has_hex_prefix() ? 2 : 0);
    const char* at = start;
    uint64_t sum = 0;
    if (has_slack_) at += leading_hex(start, end_ - start, sum);
    if (has_slack_ && at - start < 16) [[likely]] {
      return accept(start, at, 16, sum, value);
    }
    for (uint8_t digit = 0;
         at != end_ && (digit = kHexDigits[static_cast<uint8_t>(*at)]) != kNotHex; ++at) {
      sum = sum << 4 | digit;
    }
    return accept(start, at, 16, sum, value);
  }

  bool decimal(uint64_t& value) {
    const char* at = at_;
    uint64_t sum = 0;
    while (end_ - at >= 8 && add_eight_digits(at, sum)) at += 8;
    for (; at != end_ && static_cast<uint8_t>(*at - '0') < 10; ++at) sum = sum * 10 + (*at - '0');
    constexpr std::string_view kLargest = "18446744073709551615";
    const std::string_view digits(at_, at - at_);
    return accept(at_, at, digits.size() == kLargest.size() && digits <= kLargest ? 20 : 19, sum,
                  value);
  }

  // Hex with 0x, and otherwise decimal.
  bool number(uint64_t& value) { return has_hex_prefix() ? hex(value) : decimal(value); }

 private:
  static bool is_blank(char c) { return c == ' ' || c == '\t'; }

  // Of up to 16 digits, with no branch on how many there are. Returns that number.
  static size_t leading_hex(const char* text, size_t size, uint64_t& value) {
    using Bytes = Vector<uint8_t, 16>;
    const auto bytes = reinterpret_cast<Bytes>(load_bytes16(text));
    const Bytes16 is_letter = (bytes | 0x20) - 'a' < 6;
    const size_t count =
        std::min<size_t>(size, std::countr_one(lane_bits(is_letter | (bytes - '0' < 10))));
    const auto pairs = reinterpret_cast<Vector<uint16_t, 16>>(
        (bytes & 15) + (reinterpret_cast<Bytes>(is_letter) & 9));
    const auto packed = __builtin_convertvector(pairs << 4 | pairs >> 8, Vector<uint8_t, 8>);
    value = __builtin_bswap64(std::bit_cast<uint64_t>(packed)) >> (64 - 4 * count) % 64;
    return count;
  }

  static bool add_eight_digits(const char* text, uint64_t& sum) {
    uint64_t digits = 0;
    std::memcpy(&digits, text, sizeof digits);
    digits ^= 0x3030303030303030;
    if (((digits + 0x0606060606060606) | digits) & 0xf0f0f0f0f0f0f0f0) return false;
    digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
    digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffff;
    sum = sum * 100'000'000 + static_cast<uint32_t>(digits * 10'000 + (digits >> 32));
    return true;
  }

  bool accept(const char* start, const char* stop, long most_digits, uint64_t sum,
              uint64_t& value) {
    if (stop == start || stop - start > most_digits) return false;
    at_ = stop;
    value = sum;
    return true;
  }

  const char* at_;
  const char* end_;
  bool has_slack_;
};

}  // namespace footfall::text
