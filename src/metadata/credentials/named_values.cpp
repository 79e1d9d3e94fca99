#include <algorithm>
#include <optional>
#include <string>

#include "base/text.h"
#include "metadata/credentials/characters.h"
#include "metadata/credentials/patterns.h"
#include "metadata/credentials/secrecy.h"
#include "metadata/names.h"

namespace footfall::credentials {

namespace {

// Where a value ends that is not in quotes.
enum class Extent {
  kWord,       // at a space, or at the next pair of a list: "a=1&b=2"
  kSemicolon,  // in a connection string, whose values may hold spaces
  kElement,    // in XML
  kLine,       // in a header or in YAML
};

struct NamedValue {
  size_t start;
  Extent extent;
  Secrecy secrecy;
};

class ValueFinder {
 public:
  ValueFinder(std::string_view text, Mask& mask) : text_(text), mask_(mask) {}

  void run() {
    for (size_t from = 0; from < text_.size();) {
      const size_t to = skip(text_, from, is_name_part);
      const std::optional<NamedValue> value = to > from ? value_after(from, to) : std::nullopt;
      const bool is_suspect = value && value->secrecy != Secrecy::kNone;
      from = std::max(from + 1, is_suspect ? mark(*value, from) : to);
    }
  }

 private:
  char at(size_t position) const { return char_at(text_, position); }
  size_t after_blanks(size_t position) const { return skip(text_, position, is_blank); }

  // What follows the name that runs from `from` to `to`, if that is its value.
  std::optional<NamedValue> value_after(size_t from, size_t to) const {
    const std::string_view name = text_.substr(from, to - from);
    // The name may be in quotes and brackets, as in JSON and in environ["NAME"].
    const size_t end = skip(text_, to, [](char c) { return is_in(c, "\"'\\]"); });
    const size_t sign = after_blanks(end);
    const std::string_view pair = text_.substr(sign, 2);
    if (pair == "==" || pair == "::") return std::nullopt;
    if (pair == "=>" || pair == ":=") {
      return NamedValue{after_blanks(sign + 2), Extent::kWord, secrecy_of(name)};
    }
    if (at(sign) == '=') {
      // The value of `NAME= command` is empty.
      return NamedValue{sign > end ? after_blanks(sign + 1) : sign + 1,
                        at(from - 1) == ';' ? Extent::kSemicolon : Extent::kWord, secrecy_of(name)};
    }
    if (at(from - 1) == '<' && at(to) == '>') {
      return NamedValue{to + 1, Extent::kElement, secrecy_of(name)};
    }
    if (at(sign) == ':') {
      if (end > to) return NamedValue{after_blanks(sign + 1), Extent::kWord, secrecy_of(name)};
      return sign == to ? value_after_colon(from, to) : std::nullopt;
    }
    return end == to && sign > to ? value_after_word(name, sign) : std::nullopt;
  }

  std::optional<NamedValue> value_after_colon(size_t from, size_t colon) const {
    const std::string_view name = text_.substr(from, colon - from);
    const bool is_in_path = at(from - 1) == '/' && from > 1 && !is_space(at(from - 2));
    if (is_in_path || (has_file_extension(name) && !name.ends_with(".key"))) return std::nullopt;
    const Secrecy secrecy = name == "pass" ? Secrecy::kCertain : secrecy_of(name);  // OpenSSL's
    const bool is_header = (from == 0 || is_quote(at(from - 1))) &&
                           (is_upper(name[0]) || name.starts_with("x-") || name == "authorization");
    if (is_blank(at(colon + 1)) || is_header) {
      size_t start = after_blanks(colon + 1);
      const size_t end = skip(text_, start, is_alpha);
      if (at(end) == ' ' && is_one_of(text_.substr(start, end - start), "Basic Bearer")) {
        start = after_blanks(end);
      }
      return NamedValue{start, Extent::kLine, secrecy};
    }
    // With no space this is more often a host and its port, or an image and its tag.
    if (secrecy != Secrecy::kCertain || text_.substr(colon, 3) == "://") return std::nullopt;
    return NamedValue{colon + 1, Extent::kWord, secrecy};
  }

  // In HTTP's "Bearer x", and in SQL's "PASSWORD 'x'" and "IDENTIFIED BY 'x'".
  std::optional<NamedValue> value_after_word(std::string_view name, size_t next) const {
    const std::string word = lower_case(name);
    if (word == "identified" && lower_case(text_.substr(next, 3)) == "by ") {
      return NamedValue{after_blanks(next + 3), Extent::kWord, Secrecy::kCertain};
    }
    if (name == "Bearer" || (word == "password" && at(next) == '\'')) {
      return NamedValue{next, Extent::kWord, Secrecy::kCertain};
    }
    return std::nullopt;
  }

  // Marks the value if it is a secret, and gives its end. Its name starts at `name`.
  size_t mark(const NamedValue& value, size_t name) {
    size_t from = value.start;
    size_t to = 0;
    // A quote inside quotes has backslashes before it, and so has the one that closes it.
    const size_t quote = skip(text_, from, [](char c) { return c == '\\'; });
    if (is_quote(at(quote))) {
      // In `grep "password=" file` the quote closes a string and opens none.
      if (at(quote) == at(name - 1) && is_space(at(quote + 1)) && !is_quote(at(from - 2))) {
        return quote;
      }
      to = closing_quote(quote, quote - from);
      from = quote + 1;
    } else {
      to = unquoted_end(value, name);
    }
    if (is_secret(value.secrecy, text_.substr(from, to - from))) mask_.mark(from, to);
    return to;
  }

  size_t closing_quote(size_t open, size_t escapes) const {
    size_t backslashes = 0;
    for (size_t end = open + 1; end < text_.size(); ++end) {
      const bool is_escaped = backslashes % (2 * escapes + 2) != escapes;
      if (text_[end] == text_[open] && !is_escaped) return end - escapes;
      backslashes = text_[end] == '\\' ? backslashes + 1 : 0;
    }
    return text_.size();
  }

  bool ends_list_item(size_t position) const {
    if (!is_in(at(position), "&;,")) return false;
    const size_t end = skip(text_, position + 1, is_name_part);
    return end > position + 1 ? at(end) == '='
                              : end == text_.size() || is_space(at(end)) || is_quote(at(end));
  }

  size_t unquoted_end(const NamedValue& value, size_t name) const {
    // A header that is a whole text, or a whole string, may have other quotes in its value.
    const char opening = at(name - 1);
    const bool is_whole = value.extent == Extent::kLine && (name == 0 || is_quote(opening));
    if (value.extent == Extent::kElement)
      return std::min(text_.find('<', value.start), text_.size());
    size_t end = value.start;
    while (end < text_.size()) {
      const char c = text_[end];
      if (c == '\n' || c == '\r' || (is_quote(c) && (!is_whole || c == opening))) break;
      if (value.extent == Extent::kWord && (is_blank(c) || ends_list_item(end))) break;
      if (value.extent == Extent::kSemicolon && c == ';') break;
      const bool opens = end == value.start ? is_in(c, "[{") : at(end - 1) == '$' && is_in(c, "({");
      // A bracket that nothing in the value opened belongs to the call or the object around it.
      const bool closes =
          is_in(c, ")}") && (end + 1 == text_.size() || is_in(at(end + 1), " \n,;)}\"'"));
      if (value.extent == Extent::kWord && closes) break;
      end = opens ? after_brackets(text_, end) : end + 1;
    }
    while (end > value.start && (text_[end - 1] == '\\' || is_blank(text_[end - 1]))) --end;
    return end;
  }

  std::string_view text_;
  Mask& mask_;
};

}  // namespace

void mark_named_values(std::string_view text, Mask& mask) { ValueFinder(text, mask).run(); }

}  // namespace footfall::credentials
