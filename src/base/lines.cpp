#include "base/lines.h"

#include <algorithm>

namespace footfall {

namespace {

enum class Encoding { kUtf8, kUtf16Little, kUtf16Big };

// Takes the byte-order mark off. Without one, UTF-16 shows by a zero in every other byte.
Encoding detect_encoding(Input& input) {
  const std::string_view head = input.peek(6);
  if (head.starts_with("\xef\xbb\xbf")) input.skip(3);
  if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")) {
    input.skip(2);
    return head[0] == '\xff' ? Encoding::kUtf16Little : Encoding::kUtf16Big;
  }
  const auto zeros_from = [&](size_t first) {
    for (size_t i = 0; i < 6; ++i) {
      if (i >= head.size() || (head[i] == 0) != (i % 2 == first)) return false;
    }
    return true;
  };
  return zeros_from(1)   ? Encoding::kUtf16Little
         : zeros_from(0) ? Encoding::kUtf16Big
                         : Encoding::kUtf8;
}

// What lies beyond 16 bits can only be in a title or a comment, and becomes U+FFFD.
size_t read_utf16(Input& input, bool big_endian, char* buffer, size_t capacity) {
  const std::string_view bytes = input.peek(2);
  const size_t units = std::min(bytes.size() / 2, capacity / 3);
  char* out = buffer;
  for (size_t i = 0; i < units; ++i) {
    unsigned code = static_cast<uint8_t>(bytes[2 * i + (big_endian ? 1 : 0)]) |
                    static_cast<uint8_t>(bytes[2 * i + (big_endian ? 0 : 1)]) << 8;
    if (code >= 0xd800 && code < 0xe000) code = 0xfffd;
    if (code >= 0x800) {
      *out++ = static_cast<char>(0xe0 | code >> 12);
      *out++ = static_cast<char>(0x80 | (code >> 6 & 0x3f));
    } else if (code >= 0x80) {
      *out++ = static_cast<char>(0xc0 | code >> 6);
    }
    *out++ = static_cast<char>(code < 0x80 ? code : 0x80 | (code & 0x3f));
  }
  input.skip(2 * units);
  return out - buffer;
}

}  // namespace

LineReader::LineReader(Input& input) : source_(input), input_(&input) {
  if (const Encoding encoding = detect_encoding(input); encoding != Encoding::kUtf8) {
    input_ = &transcoded_.emplace(input.name(), [&input, encoding](char* buffer, size_t capacity) {
      return read_utf16(input, encoding == Encoding::kUtf16Big, buffer, capacity);
    });
  }
  const std::string_view head = input_->peek(kMaxLineBytes).substr(0, kMaxLineBytes);
  if (std::ranges::count(head, '\r') > 2 * std::ranges::count(head, '\n') + 1) separator_ = '\r';
}

std::string_view LineReader::look_ahead(size_t bytes) {
  const std::string_view ahead = input_->peek(bytes + 1);
  if (ahead.size() <= bytes) return ahead;
  const size_t end = ahead.rfind(separator_, bytes);
  return ahead.substr(0, end == ahead.npos ? bytes : end);
}

void LineReader::skip_rest_of_line() {
  for (std::string_view bytes; !(bytes = input_->peek(1)).empty(); input_->skip(bytes.size())) {
    if (const size_t end = bytes.find(separator_); end != bytes.npos) return input_->skip(end + 1);
  }
}

bool LineReader::next_of_any_length(std::string_view& line) {
  if (was_cut_) skip_rest_of_line();
  const std::string_view bytes = input_->peek(kMaxLineBytes).substr(0, kMaxLineBytes);
  if (bytes.empty()) return false;
  ++number_;
  line = bytes.substr(0, bytes.find(separator_));
  was_cut_ = line.size() == kMaxLineBytes;
  was_unended_ = line.size() == bytes.size() && !was_cut_;
  input_->skip(std::min(line.size() + 1, bytes.size()));
  line = without_returns(line);
  return true;
}

}  // namespace footfall
