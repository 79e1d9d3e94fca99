#include "metadata/make/syntax.h"

#include <algorithm>

#include "base/text.h"
#include "metadata/names.h"

namespace footfall::make {

namespace {

size_t trailing_backslashes(std::string_view text) {
  return text.size() - (text.find_last_not_of('\\') + 1);
}

std::string_view operator_at(std::string_view text) {
  for (const std::string_view op : {"=", ":=", "::=", ":::=", "?=", "+=", "!="}) {
    if (text.starts_with(op)) return op;
  }
  return {};
}

// A name is one word: "a b = c" is no assignment, and "a: b = c" is a rule's.
bool split_at_operator(std::string_view line, Assignment& assignment) {
  for (size_t at = 0; at < line.size(); at = line[at] == '$' ? reference_end(line, at) : at + 1) {
    const std::string_view rest = skip_blanks(line.substr(at));
    if (const std::string_view op = operator_at(rest); !op.empty()) {
      assignment.name = line.substr(0, at);
      assignment.op = op;
      assignment.value = skip_blanks(rest.substr(op.size()));
      return true;
    }
    if (line[at] == ':' || kBlanks.find(line[at]) != kNone) break;
  }
  return false;
}

}  // namespace

std::optional<std::string_view> Lines::next() {
  if (rest_.empty()) return std::nullopt;
  number_ = next_number_++;
  size_t end = rest_.find('\n');
  for (; end != kNone && trailing_backslashes(rest_.substr(0, end)) % 2 == 1; ++next_number_) {
    end = rest_.find('\n', end + 1);
  }
  const std::string_view line = rest_.substr(0, end);
  rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
  return line;
}

std::string join_continuations(std::string_view line) {
  std::string joined;
  for (size_t end = 0; (end = line.find('\n')) != kNone;) {
    // Of the backslashes there, one continues the line and the others escape each other.
    joined += line.substr(0, end - (trailing_backslashes(line.substr(0, end)) + 1) / 2);
    joined.erase(joined.find_last_not_of(" \t") + 1) += ' ';
    line.remove_prefix(std::min(line.find_first_not_of(" \t", end + 1), line.size()));
  }
  return joined.append(line);
}

std::string strip_comment(std::string_view line) {
  std::string kept;
  for (size_t at = 0; at < line.size();) {
    if (line[at] == '#') {
      const size_t backslashes = trailing_backslashes(kept);
      kept.resize(kept.size() - (backslashes + 1) / 2);
      if (backslashes % 2 == 0) break;
    }
    const size_t end = line[at] == '$' ? reference_end(line, at) : at + 1;
    kept += line.substr(at, end - at);
    at = end;
  }
  return kept;
}

size_t reference_end(std::string_view text, size_t dollar) {
  if (dollar + 1 == text.size()) return text.size();
  const char open = text[dollar + 1];
  if (open != '(' && open != '{') return dollar + 2;
  const size_t close = find_outside_brackets(text, open == '(' ? ')' : '}', open, dollar + 2);
  return close == kNone ? kNone : close + 1;
}

size_t find_unquoted(std::string_view text, std::string_view wanted, size_t from) {
  for (size_t at = from; at < text.size();) {
    if (wanted.find(text[at]) != kNone) return at;
    at = text[at] == '$' ? reference_end(text, at) : at + (text[at] == '\\' ? 2 : 1);
  }
  return kNone;
}

size_t find_outside_brackets(std::string_view text, char wanted, char open, size_t from) {
  const char close = open == '(' ? ')' : '}';
  int depth = 0;
  for (size_t at = from; at < text.size(); ++at) {
    if (text[at] == wanted && depth <= 0) return at;
    depth += static_cast<int>(text[at] == open) - static_cast<int>(text[at] == close);
  }
  return kNone;
}

std::string_view skip_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kBlanks), text.size()));
}

std::string_view take_word(std::string_view& text) {
  text = skip_blanks(text);
  const std::string_view word = text.substr(0, text.find_first_of(kBlanks));
  text = skip_blanks(text.substr(word.size()));
  return word;
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  for (text = skip_blanks(text); !text.empty();) words.push_back(take_word(text));
  return words;
}

std::vector<std::string_view> split_names(std::string_view text) {
  std::vector<std::string_view> names;
  for (; !(text = skip_blanks(text)).empty(); text.remove_prefix(names.back().size())) {
    names.push_back(text.substr(0, find_unquoted(text, kBlanks)));
  }
  return names;
}

std::string escape_references(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped.append(c == '$' ? 2 : 1, c);
  return escaped;
}

std::optional<Assignment> parse_assignment(std::string_view line) {
  Assignment assignment;
  // The operator is looked for first, since a variable may be called "export" or "define".
  for (line = skip_blanks(line); !split_at_operator(line, assignment);) {
    const std::string_view word = take_word(line);
    if (is_one_of(word, "export override private")) {
      assignment.modifiers.emplace(word);
      continue;
    }
    if (!is_one_of(word, "define undefine") || line.starts_with(':')) return std::nullopt;
    assignment.form = word == "define" ? Assignment::Form::kDefine : Assignment::Form::kUndefine;
    if (!split_at_operator(line, assignment)) {
      assignment.name = trim(line);
      assignment.op = "=";
    }
    break;
  }
  return assignment;
}

std::optional<std::string> take_definition(Lines& lines, char recipe_prefix) {
  std::string body;
  int depth = 1;
  while (const std::optional<std::string_view> raw = lines.next()) {
    const std::string line = join_continuations(*raw);
    std::string_view rest = line;
    const std::string_view word = line.starts_with(recipe_prefix) ? "" : take_word(rest);
    if (word == "define") ++depth;
    if (word == "endef" && --depth == 0) return body.substr(0, body.size() - 1);
    body.append(line) += '\n';
  }
  return std::nullopt;
}

}  // namespace footfall::make
