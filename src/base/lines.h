#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/input.h"
#include "base/isa.h"

namespace footfall {

// The lines of a text input as people save it: UTF-8 or UTF-16, with or without a byte-order
// mark, and with LF, CRLF or CR at the ends.
class LineReader {
 public:
  static constexpr size_t kMaxLineBytes = 64 << 10;

  explicit LineReader(Input& input);
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;

  const std::string& name() const { return source_.name(); }
  // "name:number", of the line that next() gave last.
  std::string place() const { return name() + ":" + std::to_string(number_); }

  // About `bytes` of what is to come, as whole lines that end in separator().
  std::string_view look_ahead(size_t bytes);
  char separator() const { return separator_; }

  // False at the end. The line is in UTF-8, without its end. Valid until the next call. A longer
  // line than kMaxLineBytes is cut there, and was_cut() says so. Input::kSlack bytes after it may
  // be read.
  bool next(std::string_view& line) {
    const std::string_view bytes = input_->peek(kMaxLineBytes);
    if (bytes.size() < kShortLineBytes || was_cut_) [[unlikely]] {
      return next_of_any_length(line);
    }
    uint64_t ends = 0;
    for (size_t at = 0; at < kShortLineBytes; at += sizeof(Bytes16)) {
      ends |= uint64_t{lane_bits(load_bytes16(&bytes[at]) == static_cast<int8_t>(separator_))}
              << at;
    }
    if (ends == 0) return next_of_any_length(line);
    ++number_;
    input_->skip(std::countr_zero(ends) + 1);
    line = without_returns({bytes.data(), static_cast<size_t>(std::countr_zero(ends))});
    return true;
  }
  uint64_t number() const { return number_; }
  bool was_cut() const { return was_cut_; }
  // Whether the input stopped in the line, before any line end; and whether damage stopped it.
  bool was_unended() const { return was_unended_; }
  bool broke_off() const { return was_unended_ && !source_.damage().empty(); }
  // Whether it stopped in the line where a killed writer's buffer would end.
  bool ends_with_a_block() const { return was_unended_ && source_.offset() % 1024 == 0; }

 private:
  static constexpr size_t kShortLineBytes = 64;

  static std::string_view without_returns(std::string_view line) {
    while (line.ends_with('\r')) line.remove_suffix(1);
    return line;
  }
  bool next_of_any_length(std::string_view& line);
  void skip_rest_of_line();

  Input& source_;
  std::optional<Input> transcoded_;
  Input* input_;
  char separator_ = '\n';
  uint64_t number_ = 0;
  bool was_cut_ = false;
  bool was_unended_ = false;
};

}  // namespace footfall
