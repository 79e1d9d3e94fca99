#include "symbols/rust_names.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cstdint>
#include <initializer_list>
#include <utility>

namespace footfall {

namespace {

// A recursive-descent parser with one method for each rule of the grammar in the rustc book's
// chapter "v0 Symbol Format". After a failure, every method returns at once.
class RustSymbolParser {
 public:
  explicit RustSymbolParser(std::string_view after_prefix) : text_(after_prefix) {}

  std::optional<std::string> symbol() {
    std::string name = path();
    if (at_ < text_.size()) path();  // the crate that instantiated it
    if (has_failed_ || at_ != text_.size()) return std::nullopt;
    return name;
  }

 private:
  using Rule = std::string (RustSymbolParser::*)();

  // Back references can make a short symbol stand for a name of any depth and length.
  static constexpr int kMostDepth = 200;
  static constexpr size_t kMostBytesRead = 1 << 16;

  std::string fail() {
    has_failed_ = true;
    return "";
  }

  char next() {
    has_failed_ |= at_ == text_.size() || ++bytes_read_ > kMostBytesRead;
    return has_failed_ ? '\0' : text_[at_++];
  }

  bool take(char letter) { return at_ < text_.size() && text_[at_] == letter && next() == letter; }

  std::string nested(Rule rule) {
    if (has_failed_ || depth_ == kMostDepth) return fail();
    ++depth_;
    std::string result = (this->*rule)();
    --depth_;
    return result;
  }

  uint64_t base62() {
    constexpr std::string_view kDigits =
        "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (take('_')) return 0;
    uint64_t number = 0;
    while (!has_failed_ && !take('_')) {
      const size_t digit = kDigits.find(next());
      has_failed_ |= digit == kDigits.npos;
      number = number * kDigits.size() + digit;
    }
    return number + 1;
  }

  // Disambiguators, lifetimes and binders are optional numbers after a letter.
  uint64_t tagged_number(char tag) { return take(tag) ? base62() + 1 : 0; }

  std::string identifier() {
    size_t length = 0;
    if (!take('0')) {
      const auto [end, error] =
          std::from_chars(text_.data() + at_, text_.data() + text_.size(), length);
      if (error != std::errc()) return fail();
      at_ = end - text_.data();
    }
    take('_');
    if (length > text_.size() - at_) return fail();
    bytes_read_ += length;
    return std::string(text_.substr(std::exchange(at_, at_ + length), length));
  }

  std::string back_reference(Rule rule) {
    const size_t own = at_ - 1;
    const uint64_t target = base62();
    if (target >= own) return fail();
    const size_t after = std::exchange(at_, target);
    std::string result = nested(rule);
    at_ = after;
    return result;
  }

  std::string list(Rule rule, std::string_view separator = ", ") {
    std::string all;
    while (!has_failed_ && !take('E')) {
      const std::string item = nested(rule);
      all.append(all.empty() || item.empty() ? "" : separator).append(item);
    }
    return all;
  }

  std::string path() { return nested(&RustSymbolParser::bare_path); }
  std::string type() { return nested(&RustSymbolParser::bare_type); }

  // The namespaces with capital letters are the compiler's own, such as that of closures.
  std::string path_in_namespace() {
    const char space = next();
    std::string parent = path();
    const uint64_t number = tagged_number('s');
    const std::string name = identifier();
    if (space >= 'a') return name.empty() ? parent : parent + "::" + name;
    const std::string kind = space == 'C' ? "closure" : space == 'S' ? "shim" : std::string{space};
    return fmt::format("{}::{{{}{}{}#{}}}", parent, kind, name.empty() ? "" : ":", name, number);
  }

  std::string path_in_impl(char tag) {
    if (tag != 'Y') {
      tagged_number('s');
      path();  // the module that has the impl
    }
    std::string self = type();
    if (tag != 'M') return "<" + self + " as " + path() + ">";
    return self.find_first_of("[(&* ") < self.find('<') ? "<" + self + ">" : self;
  }

  std::string bare_path() {
    switch (const char tag = next()) {
      case 'C':
        tagged_number('s');
        return identifier();
      case 'N':
        return path_in_namespace();
      case 'M':
      case 'X':
      case 'Y':
        return path_in_impl(tag);
      case 'I': {
        std::string generic = path();
        const std::string arguments = list(&RustSymbolParser::generic_argument);
        return arguments.empty() ? generic : generic + "<" + arguments + ">";
      }
      case 'B':
        return back_reference(&RustSymbolParser::bare_path);
      default:
        return fail();
    }
  }

  std::string generic_argument() {
    if (tagged_number('L') != 0) return "";
    return take('K') ? constant() : type();
  }

  std::string constant() {
    const char tag = next();
    if (tag == 'B') return back_reference(&RustSymbolParser::constant);
    if (tag == 'p') return "_";
    if (std::string_view("abchijlmnostxy").find(tag) == std::string_view::npos) return fail();
    const std::string sign = take('n') ? "-" : "";
    std::string digits;
    while (!has_failed_ && !take('_')) digits += next();
    uint64_t value = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), value, 16).ec != std::errc())
      return sign + "0x" + digits;
    if (tag == 'b') return value != 0 ? "true" : "false";
    return sign + std::to_string(value);
  }

  std::string function_type() {
    tagged_number('G');
    std::string text = take('U') ? "unsafe " : "";
    if (take('K')) text += "extern \"" + (take('C') ? "C" : identifier()) + "\" ";
    text += "fn(" + list(&RustSymbolParser::bare_type) + ")";
    return take('u') ? text : text + " -> " + type();
  }

  std::string dyn_trait() {
    std::string text = path();
    while (take('p')) {
      const bool has_arguments = text.ends_with('>');
      if (has_arguments) text.pop_back();
      text += (has_arguments ? ", " : "<") + identifier();
      text += " = " + type() + ">";
    }
    return text;
  }

  std::string bare_type() {
    constexpr std::array<std::string_view, 26> kBasicTypes = {
        "i8",    "bool", "char", "f64", "str",  "f32",  "",    "u8", "isize",
        "usize", "",     "i32",  "u32", "i128", "u128", "_",   "",   "",
        "i16",   "u16",  "()",   "...", "",     "i64",  "u64", "!"};
    const char tag = next();
    if (tag >= 'a' && tag <= 'z' && !kBasicTypes[tag - 'a'].empty())
      return std::string(kBasicTypes[tag - 'a']);
    switch (tag) {
      case 'A': {
        const std::string element = type();
        return "[" + element + "; " + constant() + "]";
      }
      case 'S':
        return "[" + type() + "]";
      case 'T':
        return "(" + list(&RustSymbolParser::bare_type) + ")";
      case 'R':
      case 'Q':
        tagged_number('L');
        return (tag == 'R' ? "&" : "&mut ") + type();
      case 'P':
      case 'O':
        return (tag == 'P' ? "*const " : "*mut ") + type();
      case 'F':
        return function_type();
      case 'D': {
        tagged_number('G');
        const std::string bounds = list(&RustSymbolParser::dyn_trait, " + ");
        return tagged_number('L') != 0 ? "dyn " + bounds : fail();
      }
      case 'B':
        return back_reference(&RustSymbolParser::bare_type);
      default:
        if (has_failed_) return "";
        --at_;
        return path();
    }
  }

  std::string_view text_;
  size_t at_ = 0;
  size_t bytes_read_ = 0;
  int depth_ = 0;
  bool has_failed_ = false;
};

}  // namespace

std::string finish_rust_name(std::string name) {
  constexpr size_t kHashBytes = 19;  // "::h" and 16 hex digits
  if (name.size() <= kHashBytes || name.compare(name.size() - kHashBytes, 3, "::h") != 0 ||
      name.find_first_not_of("0123456789abcdef", name.size() - 16) != name.npos) {
    return name;
  }
  name.resize(name.size() - kHashBytes);
  if (name.starts_with("_$")) name.erase(0, 1);
  const std::initializer_list<std::pair<std::string_view, std::string_view>> escapes = {
      {"::_$", "::$"}, {"$LT$", "<"},  {"$GT$", ">"},  {"$LP$", "("},  {"$RP$", ")"},
      {"$RF$", "&"},   {"$BP$", "*"},  {"$C$", ","},   {"$u20$", " "}, {"$u27$", "'"},
      {"$u2b$", "+"},  {"$u3b$", ";"}, {"$u5b$", "["}, {"$u5d$", "]"}, {"$u7b$", "{"},
      {"$u7d$", "}"},  {"..", "::"}};
  for (const auto& [escape, meaning] : escapes) {
    for (size_t at = 0; (at = name.find(escape, at)) != name.npos;)
      name.replace(at, escape.size(), meaning);
  }
  return name;
}

std::optional<std::string> demangle_rust_v0(std::string_view symbol) {
  if (!symbol.starts_with("_R")) return std::nullopt;
  symbol.remove_prefix(2);
  return RustSymbolParser(symbol.substr(0, symbol.find_first_of(".$"))).symbol();
}

}  // namespace footfall
