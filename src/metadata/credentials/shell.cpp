#include "metadata/credentials/shell.h"

#include <algorithm>

#include "metadata/credentials/characters.h"

namespace footfall::credentials {

void ShellWord::carry_marks(const Mask& own, Mask& script) const {
  if (own.empty()) return;
  size_t at = 0;
  for (const Piece& piece : pieces) {
    for (size_t source = piece.source; source < piece.source + piece.size; ++source) {
      if (own.has(at++)) script.mark(piece.is_escaped ? source - 1 : source, source + 1);
    }
  }
}

std::optional<ShellCommand> ShellLexer::next() {
  ShellCommand command;
  std::string_view redirection;
  while (at_ < script_.size()) {
    const char c = script_[at_];
    if (is_blank(c) || c == '\r') {
      ++at_;
    } else if (script_.substr(at_, 2) == "\\\n") {
      at_ += 2;
    } else if (is_in(c, ";&|()\n")) {
      if (!command.words.empty()) break;
      take_separator();
    } else if (const size_t sign = is_digit(c) ? at_ + 1 : at_;
               is_in(char_at(script_, sign), "<>")) {
      at_ = skip(script_, sign, [](char each) { return is_in(each, "<>&"); });
      redirection = script_.substr(sign, at_ - sign);
    } else {
      command.words.push_back(take_word());
      command.words.back().redirection = std::exchange(redirection, {});
    }
  }
  if (command.words.empty()) return std::nullopt;
  command.starts_pipeline = std::exchange(starts_pipeline_, false);
  is_after_pipe_ = false;
  return command;
}

void ShellLexer::take_separator() {
  const char c = script_[at_++];
  if (c == '(') {
    ++open_groups_;
  } else if (c == ')') {
    if (open_groups_ > 0) --open_groups_;
  } else if (c == '|' && char_at(script_, at_) != '|' && char_at(script_, at_ - 2) != '|') {
    is_after_pipe_ = true;
  } else if (open_groups_ == 0 && !is_after_pipe_) {
    starts_pipeline_ = true;
  }
}

// Python and JSON write a command as ["a", "b"]. Their brackets and commas are dropped here.
ShellWord ShellLexer::take_word() {
  ShellWord word;
  if (script_[at_] == '[' && is_quote(char_at(script_, at_ + 1))) ++at_;
  while (at_ < script_.size()) {
    const char c = script_[at_];
    if (is_space(c) || is_in(c, ";&|()<>")) break;
    if (is_quote(c)) {
      take_quoted(word);
      const char after = char_at(script_, at_ + 1);
      if (is_in(char_at(script_, at_), ",]") && !is_alnum(after) && after != '=') {
        ++at_;
        break;
      }
    } else if (c == '\\') {
      take_escape(word);
    } else if (c == '`' || (c == '$' && is_in(char_at(script_, at_ + 1), "({"))) {
      take_substitution(word);
    } else {
      take(word, 1);
    }
  }
  return word;
}

void ShellLexer::take_quoted(ShellWord& word) {
  word.is_quoted = true;
  const char quote = script_[at_++];
  while (at_ < script_.size() && script_[at_] != quote) {
    if (quote == '"' && script_[at_] == '\\' && is_in(char_at(script_, at_ + 1), "\"\\$`\n")) {
      take_escape(word);
    } else {
      take(word, 1);
    }
  }
  if (at_ < script_.size()) ++at_;
}

void ShellLexer::take_escape(ShellWord& word) {
  word.is_quoted = true;
  if (++at_ == script_.size()) return;
  if (script_[at_] == '\n') {
    ++at_;
  } else {
    take(word, 1, true);
  }
}

void ShellLexer::take_substitution(ShellWord& word) {
  const bool has_backquotes = script_[at_] == '`';
  const size_t inside = at_ + (has_backquotes ? 1 : 2);
  const size_t end = has_backquotes ? std::min(script_.find('`', inside), script_.size() - 1) + 1
                                    : after_brackets(script_, at_ + 1);
  const bool is_closed = end > inside && is_in(script_[end - 1], "`)}");
  word.substitutions.emplace_back(word.text.size() + inside - at_,
                                  end - inside - (is_closed ? 1 : 0));
  take(word, end - at_);
}

void ShellLexer::take(ShellWord& word, size_t size, bool is_escaped) {
  const bool continues = !word.pieces.empty() && !word.pieces.back().is_escaped &&
                         word.pieces.back().source + word.pieces.back().size == at_;
  if (!continues) word.pieces.push_back({at_, 0, is_escaped});
  word.pieces.back().size += size;
  word.text.append(script_.substr(at_, size));
  at_ += size;
}

}  // namespace footfall::credentials
