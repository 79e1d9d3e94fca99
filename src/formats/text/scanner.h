#pragma once

#include <array>
#include <cstdint>
#include <string_view>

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
  explicit Scanner(std::string_view line) : at_(line.data()), end_(line.data() + line.size()) {}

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
    for (uint8_t digit = 0;
         at != end_ && (digit = kHexDigits[static_cast<uint8_t>(*at)]) != kNotHex; ++at) {
      sum = sum << 4 | digit;
    }
    return accept(start, at, 16, sum, value);
  }

  bool decimal(uint64_t& value) {
    const char* at = at_;
    uint64_t sum = 0;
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

  bool accept(const char* start, const char* stop, long most_digits, uint64_t sum,
              uint64_t& value) {
    if (stop == start || stop - start > most_digits) return false;
    at_ = stop;
    value = sum;
    return true;
  }

  const char* at_;
  const char* end_;
};

}  // namespace footfall::text
