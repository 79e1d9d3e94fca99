// The shapes of make's lines, before any variable has a value.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace footfall::make {

constexpr size_t kNone = std::string_view::npos;

constexpr std::string_view kBlanks = " \t\n\r\f\v";

// Lines with their continuations, which are left in since a recipe keeps them.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}

  std::optional<std::string_view> next();
  // Where the last one began.
  uint32_t number() const { return number_; }

 private:
  std::string_view rest_;
  uint32_t number_ = 0;
  uint32_t next_number_ = 1;
};

// Each continuation, with the blanks around it, becomes one space.
std::string join_continuations(std::string_view line);
// Also turns \# into #.
std::string strip_comment(std::string_view line);

// Just past the reference whose $ is at `dollar`; npos if it is never closed.
size_t reference_end(std::string_view text, size_t dollar);
// The first of `wanted` that is neither inside a reference nor behind a backslash.
size_t find_unquoted(std::string_view text, std::string_view wanted, size_t from = 0);
// The first `wanted` outside pairs of `open` and its closing bracket.
size_t find_outside_brackets(std::string_view text, char wanted, char open, size_t from = 0);

std::string_view skip_blanks(std::string_view text);
// Takes the first word, and the blanks around it, off `text`.
std::string_view take_word(std::string_view& text);
std::vector<std::string_view> split_words(std::string_view text);
// Like split_words, but references and escaped spaces stay whole.
std::vector<std::string_view> split_names(std::string_view text);
// Doubles each $, so that expanding the result gives `text`.
std::string escape_references(std::string_view text);

struct Assignment {
  enum class Form { kLine, kDefine, kUndefine };

  Form form = Form::kLine;
  std::string name;
  std::string op;
  std::string value;
  std::set<std::string> modifiers;
};

// `line` has no comment or continuation. The value of a `define` is still to be read.
std::optional<Assignment> parse_assignment(std::string_view line);

// Takes the lines up to the matching `endef`; nothing if there is none.
std::optional<std::string> take_definition(Lines& lines, char recipe_prefix);

}  // namespace footfall::make
