#include "metadata/credentials/search.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "metadata/credentials/characters.h"
#include "metadata/credentials/options.h"
#include "metadata/credentials/patterns.h"
#include "metadata/credentials/programs.h"
#include "metadata/credentials/secrecy.h"
#include "metadata/credentials/shell.h"
#include "metadata/names.h"

namespace footfall::credentials {

namespace {

constexpr int kMaxNesting = 24;

Mask find_in_script(std::string_view script, std::string_view variable, int depth);

// Tells the script of `sh -c 'TOKEN=x app'`, in which a space ends the token, from the argument of
// `env 'TOKEN=x y'`, in which it does not.
class ScriptSpotter {
 public:
  // Takes each word of a command in turn.
  bool is_script(std::string_view word) {
    if (word.starts_with('-') && !is_first_) {
      expects_script_ |= has_shell_ && !word.starts_with("--") && is_in('c', word);
      return false;
    }
    has_shell_ |= is_one_of(program_name(word, std::exchange(is_first_, false)),
                            "sh bash dash ash ksh zsh shell su runuser flock");
    return std::exchange(expects_script_, false);
  }

 private:
  bool is_first_ = true;
  bool has_shell_ = false;
  bool expects_script_ = false;
};

// Searches inside one word. `lexed` is null for a word of argv. Each byte goes into at most one
// deeper search, which keeps the time linear.
void mark_inside(Argument& argument, const ShellWord* lexed, bool is_script, int depth) {
  const std::string_view name = is_script ? "" : assigned_name(argument.text);
  if (!name.empty()) {
    mark_assignment(argument);
    // The value may be a command or its options: CLIENT='mysql -px', --args=--password.
    const std::string_view value = argument.text.substr(name.size() + 1);
    if (value.starts_with('-') || value.find_first_of(kSpaces) != kNowhere) {
      return argument.mask.add(find_in_script(value, name, depth + 1), name.size() + 1);
    }
  }
  if (lexed == nullptr || lexed->is_quoted) {
    return argument.mask.add(find_in_script(argument.text, "", depth + 1), 0);
  }
  for (const auto& [start, size] : lexed->substitutions) {
    argument.mask.add(find_in_script(argument.text.substr(start, size), "", depth + 1), start);
  }
}

// Returns whether the command reads a credential from its standard input.
bool mark_options(std::span<Argument> command, std::string_view variable) {
  const bool by_option = mark_option_values(command);
  const bool by_program = mark_program_options(command, variable);
  return by_option || by_program;
}

bool is_credential_file(std::string_view path) {
  const std::string_view name = base_name(path);
  return secrecy_of(has_file_extension(name) ? name.substr(0, name.rfind('.')) : name) >=
             Secrecy::kLikely ||
         name.ends_with(".key");
}

// Marks the commands of one script in turn, and what they pass to each other.
class ScriptSearch {
 public:
  ScriptSearch(Mask& mask, int depth) : mask_(mask), depth_(depth) {}

  void take(const ShellCommand& command, std::string_view variable) {
    if (here_document_end_) return take_here_document(command);
    std::vector<Argument> arguments;
    ScriptSpotter spotter;
    for (const ShellWord& word : command.words) {
      Argument argument{word.text};
      mark_inside(argument, &word, spotter.is_script(word.text), depth_);
      word.carry_marks(argument.mask, mask_);
      if (word.redirection.empty()) arguments.push_back({word.text});
    }
    bool takes_credential = mark_options(arguments, variable);

    if (command.starts_pipeline) printed_.clear();
    bool prints = false;
    size_t next = 0;
    for (const ShellWord& word : command.words) {
      if (word.redirection.starts_with('>')) takes_credential |= is_credential_file(word.text);
      if (!word.redirection.empty()) continue;
      if (prints && !is_one_of(word.text, "-n -e -ne -en %s %s\\n")) printed_.push_back(word);
      prints |= is_one_of(program_name(word.text, next == 0), "echo printf yes");
      word.carry_marks(arguments[next++].mask, mask_);
    }
    if (takes_credential) mark_input(command);
  }

 private:
  void mark_input(const ShellCommand& command) {
    for (const ShellWord& word : std::exchange(printed_, {})) mark_whole(word);
    for (const ShellWord& word : command.words) {
      if (word.redirection == "<<<") mark_whole(word);
      if (word.redirection == "<<") {
        here_document_end_ = word.text.substr(word.text.starts_with('-') ? 1 : 0);
      }
    }
  }

  void take_here_document(const ShellCommand& line) {
    if (line.words[0].text == here_document_end_) return here_document_end_.reset();
    for (const ShellWord& word : line.words) mark_whole(word);
  }

  void mark_whole(const ShellWord& word) {
    if (is_reference(word.text)) return;
    Mask all;
    all.mark(0, word.text.size());
    word.carry_marks(all, mask_);
  }

  Mask& mask_;
  int depth_;
  std::vector<ShellWord> printed_;                // by echo, so far in this pipeline
  std::optional<std::string> here_document_end_;  // set inside one that holds a credential
};

Mask find_in_script(std::string_view script, std::string_view variable, int depth) {
  Mask mask;
  if (depth > kMaxNesting) {
    mask.mark(0, script.size());
    return mask;
  }
  mark_url_passwords(script, mask);
  mark_known_tokens(script, mask);
  mark_named_values(script, mask);
  ScriptSearch search(mask, depth);
  ShellLexer lexer(script);
  while (const std::optional<ShellCommand> command = lexer.next()) {
    search.take(*command, std::exchange(variable, {}));
  }
  return mask;
}

}  // namespace

Mask find_in_value(std::string_view name, std::string_view value) {
  if (!is_secret(secrecy_of(name), trim(value))) return find_in_script(value, name, 0);
  Mask all;
  all.mark(0, value.size());
  return all;
}

void mark_command(std::span<Argument> command) {
  ScriptSpotter spotter;
  for (Argument& argument : command) {
    mark_inside(argument, nullptr, spotter.is_script(argument.text), 0);
  }
  mark_options(command, "");
}

}  // namespace footfall::credentials
