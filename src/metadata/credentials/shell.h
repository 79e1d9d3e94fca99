// Splits a text into commands and words much as a shell does, but expands nothing and accepts any
// text. Each word remembers where its bytes came from, so that they can be hidden there.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "metadata/credentials/mask.h"

namespace footfall::credentials {

struct ShellWord {
  // Bytes of `text` that stand together in the script. An escaped byte follows its backslash.
  struct Piece {
    size_t source;
    size_t size;
    bool is_escaped;
  };

  std::string text;  // without quotes and escapes
  std::vector<Piece> pieces;
  bool is_quoted = false;        // whether it lost any quotes or escapes
  std::string_view redirection;  // such as ">" or "<<<", if the word is the operand of one
  // The start and size, in `text`, of what each $(...) and `...` outside quotes holds.
  std::vector<std::pair<size_t, size_t>> substitutions;

  // Marks in `script` the bytes that `own` marks in this word.
  void carry_marks(const Mask& own, Mask& script) const;
};

struct ShellCommand {
  std::vector<ShellWord> words;
  bool starts_pipeline = true;  // if not, it may read what the commands before it print
};

class ShellLexer {
 public:
  explicit ShellLexer(std::string_view script) : script_(script) {}

  std::optional<ShellCommand> next();

 private:
  void take_separator();
  ShellWord take_word();
  void take_quoted(ShellWord& word);
  void take_escape(ShellWord& word);
  void take_substitution(ShellWord& word);
  void take(ShellWord& word, size_t size, bool is_escaped = false);

  std::string_view script_;
  size_t at_ = 0;
  size_t open_groups_ = 0;
  bool is_after_pipe_ = false;
  bool starts_pipeline_ = true;
};

}  // namespace footfall::credentials
