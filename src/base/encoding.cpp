#include "base/encoding.h"

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>

namespace footfall {

namespace {

size_t read_utf16(Input& input, bool is_big_endian, char* buffer, size_t capacity) {
  const std::string_view bytes = input.peek(4);
  std::u16string units(std::min(bytes.size() / 2, capacity / 3), 0);
  for (size_t i = 0; i < units.size(); ++i) {
    units[i] = static_cast<uint8_t>(bytes[2 * i + (is_big_endian ? 1 : 0)]) |
               static_cast<uint8_t>(bytes[2 * i + (is_big_endian ? 0 : 1)]) << 8;
  }
  // The first half of a surrogate pair waits for its second.
  if (units.size() > 1 && (units.back() & 0xfc00) == 0xd800) units.pop_back();
  input.skip(2 * units.size());
  return boost::locale::conv::utf_to_utf<char>(units).copy(buffer, capacity);
}

}  // namespace

std::optional<Input> open_as_utf8(Input& input) {
  const std::string_view head = input.peek(6);
  // Without a mark, UTF-16 shows by a zero in every other byte.
  const auto has_zeros_from = [&](size_t first) {
    for (size_t i = 0; i < 6; ++i) {
      if (i >= head.size() || (head[i] == 0) != (i % 2 == first)) return false;
    }
    return true;
  };
  const bool has_mark = head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff");
  const bool is_big_endian = has_mark ? head[0] == '\xfe' : has_zeros_from(0);
  input.skip(has_mark ? 2 : head.starts_with("\xef\xbb\xbf") ? 3 : 0);
  if (!has_mark && !is_big_endian && !has_zeros_from(1)) return std::nullopt;
  return Input(input.name(), [&input, is_big_endian](char* buffer, size_t capacity) {
    return read_utf16(input, is_big_endian, buffer, capacity);
  });
}

std::string to_utf8(std::string_view bytes) {
  Input input = Input::from_memory("", bytes);
  std::optional<Input> transcoded = open_as_utf8(input);
  return std::string((transcoded ? *transcoded : input).peek(SIZE_MAX));
}

}  // namespace footfall
