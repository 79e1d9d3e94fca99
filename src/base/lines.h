#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/input.h"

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

  // In UTF-8, without its end. Valid until the next call. A longer line than kMaxLineBytes is cut
  // there, and was_cut() says so.
  std::optional<std::string_view> next();
  uint64_t number() const { return number_; }
  bool was_cut() const { return was_cut_; }
  // Whether the input stopped in the line, before any line end; and whether damage stopped it.
  bool was_unended() const { return was_unended_; }
  bool broke_off() const { return was_unended_ && !source_.damage().empty(); }

 private:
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
