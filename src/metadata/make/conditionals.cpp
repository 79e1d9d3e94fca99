#include "metadata/make/conditionals.h"

#include "base/text.h"
#include "metadata/make/syntax.h"

namespace footfall::make {

namespace {

[[noreturn]] void throw_malformed() { throw Undecidable{"a malformed test, which stops make"}; }

std::string_view take_quoted(std::string_view& text) {
  if (!text.starts_with('"') && !text.starts_with('\'')) throw_malformed();
  const size_t close = text.find(text[0], 1);
  if (close == kNone) throw_malformed();
  const std::string_view inside = text.substr(1, close - 1);
  text = skip_blanks(text.substr(close + 1));
  return inside;
}

// Of (a,b), "a" "b" or 'a' 'b'. Make drops the blanks beside the comma, and no others.
std::pair<std::string_view, std::string_view> operands(std::string_view text) {
  if (!text.starts_with('(')) return {take_quoted(text), take_quoted(text)};
  const size_t comma = find_outside_brackets(text, ',', '(', 1);
  const size_t close = find_outside_brackets(text, ')', '(', comma);
  if (close == kNone) throw_malformed();
  const std::string_view left = text.substr(1, comma - 1);
  return {left.substr(0, left.find_last_not_of(kBlanks) + 1),
          skip_blanks(text.substr(comma + 1, close - comma - 1))};
}

}  // namespace

Conditionals::Conditionals(Expander& expander, bool is_certain)
    : expander_(expander), levels_{{true, is_certain, true}} {}

std::string Conditionals::take(std::string_view directive, std::string_view rest) {
  if (directive.starts_with("if")) {
    levels_.push_back({false, is_certain(), !is_reading()});
    return enter_branch(directive, rest);
  }
  if (!is_open()) return "this " + std::string(directive) + " belongs to no conditional";
  if (directive == "endif") {
    levels_.pop_back();
    return "";
  }
  const std::string_view chained = take_word(rest);
  return enter_branch(chained, rest);
}

std::string Conditionals::enter_branch(std::string_view directive, std::string_view rest) {
  Level& level = levels_.back();
  level.is_reading = !level.is_settled;
  if (level.is_settled) return "";
  const Outcome test = expander_.attempt([&] { return holds(directive, rest) ? "true" : ""; });
  if (!test.value) {
    level.is_certain = false;
    return "the condition depends on " + test.cause;
  }
  level.is_reading = level.is_settled = !test.value->empty();
  return "";
}

bool Conditionals::holds(std::string_view directive, std::string_view rest) {
  const auto revealed = expander_.reveal_credentials();
  if (directive == "if") throw Undecidable{"what configure finds"};
  if (directive == "ifdef" || directive == "ifndef") {
    return expander_.is_defined(std::string(trim(expander_.expand(rest)))) ==
           (directive == "ifdef");
  }
  if (directive != "ifeq" && directive != "ifneq") return true;  // a plain else
  const auto [left, right] = operands(rest);
  const std::string first = expander_.expand(left);
  return (first == expander_.expand(right)) == (directive == "ifeq");
}

}  // namespace footfall::make
