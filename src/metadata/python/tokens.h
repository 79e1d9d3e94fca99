// Python's tokens, as of 3.12. Comments end here, and a string's content is never taken for code.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace footfall::python {

constexpr size_t kNone = std::string_view::npos;

// A run of a string's text with its escapes decoded, or the source of an f-string's {field}.
struct Piece {
  std::string text;
  bool is_field = false;
};

struct Token {
  enum class Kind { kName, kNumber, kString, kOperator };

  Kind kind;
  std::string_view text;      // empty for a string
  std::vector<Piece> pieces;  // of a string, and of those written right after it
};

// A logical line: it goes on inside brackets and after a backslash.
struct Line {
  uint32_t number = 0;
  uint32_t indent = 0;
  std::vector<Token> tokens;
  std::string_view fault;  // why Python would refuse it, if it would
};

class Tokenizer {
 public:
  // `source` has LF line ends, and must outlive the tokens.
  explicit Tokenizer(std::string_view source) : rest_(source) {}

  // False at the end.
  bool next(Line& line);

 private:
  struct Quoting {
    std::string_view quote;
    bool is_raw;
    bool has_fields;
  };

  std::string_view take(size_t count);
  bool at_string() const;
  void take_token(Line& line);
  bool take_string(std::vector<Piece>& pieces, int depth);
  bool take_field(std::vector<Piece>& pieces, const Quoting& quoting, int depth);
  void take_escape(std::string& text, const Quoting& quoting);

  std::string_view rest_;
  uint32_t number_ = 1;
  int open_brackets_ = 0;
};

}  // namespace footfall::python
