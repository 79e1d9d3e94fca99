// Classes of ASCII characters, whatever the locale.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace footfall::credentials {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kSpaces = " \t\r\n";

inline bool is_in(char c, std::string_view set) { return set.find(c) != kNowhere; }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
inline bool is_alpha(char c) { return is_upper(c) || (c >= 'a' && c <= 'z'); }
inline bool is_alnum(char c) { return is_alpha(c) || is_digit(c); }
inline bool is_blank(char c) { return c == ' ' || c == '\t'; }
inline bool is_space(char c) { return is_blank(c) || c == '\n' || c == '\r'; }
inline bool is_quote(char c) { return c == '"' || c == '\''; }
// Of an option, a variable, a header or a Java property.
inline bool is_name_part(char c) { return is_alnum(c) || c == '_' || c == '-' || c == '.'; }

// The character at `at`, or 0 outside the text. A position of -1 is outside too.
inline char char_at(std::string_view text, size_t at) { return at < text.size() ? text[at] : '\0'; }

// The first position from `at` on whose character fails `test`, or else the text's size.
template <class Test>
size_t skip(std::string_view text, size_t at, Test test) {
  while (at < text.size() && test(text[at])) ++at;
  return std::min(at, text.size());
}

// The position after the bracket that closes the one at `open`, or else the text's size.
inline size_t after_brackets(std::string_view text, size_t open) {
  const char close = text[open] == '(' ? ')' : text[open] == '[' ? ']' : '}';
  size_t depth = 0;
  for (size_t at = open; at < text.size(); ++at) {
    if (text[at] == text[open]) ++depth;
    if (text[at] == close && --depth == 0) return at + 1;
  }
  return text.size();
}

}  // namespace footfall::credentials
