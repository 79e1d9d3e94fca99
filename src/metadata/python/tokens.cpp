#include "metadata/python/tokens.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "metadata/names.h"

namespace footfall::python {

namespace {

constexpr int kMaxNestedStrings = 32;
constexpr size_t kMaxTokens = 200'000;  // of one line

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_in_name(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         static_cast<unsigned char>(c) >= 0x80;
}

size_t operator_length(std::string_view text) {
  if (is_one_of(text.substr(0, 3), "**= //= >>= <<= ...")) return 3;
  return is_one_of(text.substr(0, 2), "== != <= >= += -= *= /= %= &= |= ^= @= := -> ** // << >>")
             ? 2
             : 1;
}

void append_utf8(std::string& text, uint32_t code) {
  if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) code = 0xfffd;
  const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((more == 0 ? 0 : 0xff80 >> more) | code >> (6 * more));
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3f));
}

std::string& literal_end(std::vector<Piece>& pieces) {
  if (pieces.empty() || pieces.back().is_field) pieces.emplace_back();
  return pieces.back().text;
}

}  // namespace

std::string_view Tokenizer::take(size_t count) {
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(taken.size());
  number_ += std::ranges::count(taken, '\n');
  return taken;
}

bool Tokenizer::next(Line& line) {
  line = {};
  open_brackets_ = 0;
  while (!rest_.empty()) {
    const char c = rest_[0];
    if (c == '#') {
      take(rest_.find('\n'));
    } else if (rest_.starts_with("\\\n")) {
      take(2);
    } else if (c == '\n') {
      take(1);
      if (line.tokens.empty()) line.indent = 0;
      if (!line.tokens.empty() && open_brackets_ <= 0) return true;
    } else if (c == ' ' || c == '\t' || c == '\f' || c == '\r') {
      if (line.tokens.empty()) line.indent += c == '\t' ? 8 - line.indent % 8 : 1;
      take(1);
    } else {
      if (line.tokens.empty()) line.number = number_;
      take_token(line);
    }
  }
  if (open_brackets_ > 0 && line.fault.empty()) line.fault = "a bracket is never closed";
  return !line.tokens.empty();
}

bool Tokenizer::at_string() const {
  const size_t quote = rest_.substr(0, 3).find_first_of("'\"");
  return quote == 0 || (quote != kNone && is_one_of(lower_case(rest_.substr(0, quote)),
                                                    "r b u f t rb br rf fr rt tr"));
}

void Tokenizer::take_token(Line& line) {
  std::vector<Token>& tokens = line.tokens;
  if (tokens.size() == kMaxTokens) {
    line.fault = "it is too long";
    tokens.resize(1);
  }
  if (at_string()) {
    if (tokens.empty() || tokens.back().kind != Token::Kind::kString) {
      tokens.push_back({Token::Kind::kString, "", {}});
    }
    if (!take_string(tokens.back().pieces, 0)) line.fault = "a string is never closed";
  } else if (is_in_name(rest_[0])) {
    const bool is_number = is_digit(rest_[0]);
    const auto end = std::ranges::find_if_not(
        rest_, [&](char c) { return is_in_name(c) || (is_number && c == '.'); });
    tokens.push_back(
        {is_number ? Token::Kind::kNumber : Token::Kind::kName, take(end - rest_.begin()), {}});
  } else {
    const std::string_view text = take(operator_length(rest_));
    if (is_one_of(text, "( [ {")) ++open_brackets_;
    if (is_one_of(text, ") ] }")) --open_brackets_;
    tokens.push_back({Token::Kind::kOperator, text, {}});
  }
}

bool Tokenizer::take_string(std::vector<Piece>& pieces, int depth) {
  const std::string prefix = lower_case(take(rest_.find_first_of("'\"")));
  const bool is_triple = rest_.starts_with("'''") || rest_.starts_with(R"(""")");
  const Quoting quoting{take(is_triple ? 3 : 1), prefix.find('r') != kNone,
                        prefix.find_first_of("ft") != kNone};
  while (!rest_.starts_with(quoting.quote)) {
    if (rest_.empty() || (rest_[0] == '\n' && !is_triple)) return false;
    if (rest_[0] == '\\') {
      take_escape(literal_end(pieces), quoting);
    } else if (quoting.has_fields && (rest_.starts_with("{{") || rest_.starts_with("}}"))) {
      literal_end(pieces) += take(2)[0];
    } else if (quoting.has_fields && rest_[0] == '{') {
      if (!take_field(pieces, quoting, depth)) return false;
    } else {
      literal_end(pieces) += take(1);
    }
  }
  take(quoting.quote.size());
  return true;
}

// A field holds code, with strings of its own, and then perhaps a format, which is plain text.
bool Tokenizer::take_field(std::vector<Piece>& pieces, const Quoting& quoting, int depth) {
  take(1);
  const std::string_view start = rest_;
  bool in_format = false;
  for (int brackets = 0; brackets > 0 || !rest_.starts_with('}');) {
    if (rest_.empty() || (in_format && rest_.starts_with(quoting.quote))) return false;
    if (!in_format && at_string()) {
      std::vector<Piece> ignored;
      if (depth == kMaxNestedStrings || !take_string(ignored, depth + 1)) return false;
      continue;
    }
    const std::string_view c = take(1);
    if (is_one_of(c, in_format ? "{" : "( [ {")) ++brackets;
    if (is_one_of(c, in_format ? "}" : ") ] }")) --brackets;
    in_format |= c == ":" && brackets == 0;
  }
  pieces.push_back({std::string(trim(start.substr(0, start.size() - rest_.size()))), true});
  take(1);
  return true;
}

void Tokenizer::take_escape(std::string& text, const Quoting& quoting) {
  constexpr std::string_view kLetters = "abfnrtv\\'\"";
  constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\'\"";
  take(1);
  const char c = rest_.empty() ? '\0' : rest_[0];
  if (quoting.is_raw) {
    text += '\\';
    if (c == '\\' || c == '\n' || c == quoting.quote[0]) text += take(1);
  } else if (c == '\n') {
    take(1);
  } else if (const size_t letter = kLetters.find(c); letter != kNone) {
    text += kMeanings[letter];
    take(1);
  } else if (rest_.starts_with("N{")) {  // a character by name, which is no field
    text.append("\\").append(take(rest_.find_first_of("}'\"\n")));
  } else {
    const size_t hex_digits = c == 'x' ? 2 : c == 'u' ? 4 : c == 'U' ? 8 : 0;
    const std::string_view digits =
        hex_digits > 0 ? rest_.substr(1, hex_digits) : rest_.substr(0, 3);
    uint32_t code = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), code,
                                              hex_digits > 0 ? 16 : 8);
    if (error != std::errc()) {
      text += '\\';
      return;
    }
    append_utf8(text, code);
    take(end - rest_.data());
  }
}

}  // namespace footfall::python
