#include "metadata/credentials/options.h"

#include <algorithm>

#include "metadata/credentials/characters.h"
#include "metadata/credentials/secrecy.h"
#include "metadata/names.h"

namespace footfall::credentials {

namespace {

bool is_option(std::string_view word) {
  return word.starts_with('-') && std::ranges::all_of(word, is_name_part);
}

// A port, a process id or "1000:1000".
bool is_numeric(std::string_view word) {
  return std::ranges::all_of(word, [](char c) { return is_digit(c) || is_in(c, ":,.-"); });
}

bool is_value_of(std::string_view option, std::string_view next) {
  const Secrecy secrecy = secrecy_of(option);
  if (secrecy == Secrecy::kNone || next == "--" || is_switch(option)) return false;
  // A password may start with a dash. After a doubtful name, a plain option is more likely.
  const bool is_plain_option = is_option(next) && (next.size() <= 3 || next.starts_with("--"));
  return is_secret(secrecy, next) && (secrecy == Secrecy::kCertain || !is_plain_option);
}

bool asks_for_standard_input(std::string_view word, std::string_view next) {
  if (!word.starts_with('-')) return false;
  if (word == "--with-token" || word.starts_with("--passphrase-fd")) return true;
  const bool names_input =
      word.ends_with("stdin") || word.ends_with("=-") || is_one_of(next, "- stdin /dev/stdin");
  return names_input && has_word(word, "pass passin passwd password passphrase token secret key");
}

// In "--user name:password" and "--user=name:password".
void mark_user_and_password(Argument& argument, size_t from) {
  const size_t colon = argument.text.find(':', from);
  if (colon == kNowhere || is_numeric(argument.text.substr(from))) return;
  if (is_reference(argument.text.substr(colon + 1))) return;
  argument.mask.mark(colon + 1, argument.text.size());
}

// Many programs take "-u NAME -p PASSWORD", but `python -u app.py -p x` is something else.
bool is_login(std::span<const Argument> words) {
  return is_one_of(words[0].text, "-u -U --user --username") && !words[1].text.starts_with('-') &&
         !has_file_extension(words[1].text) && is_one_of(words[2].text, "-p -P") &&
         !is_numeric(words[3].text) && !is_reference(words[3].text);
}

}  // namespace

std::string_view assigned_name(std::string_view word) {
  const size_t end = skip(word, word.starts_with('@') ? 1 : 0, is_name_part);
  return word.substr(0, char_at(word, end) == '=' ? end : 0);
}

void mark_assignment(Argument& argument) {
  const std::string_view name = assigned_name(argument.text);
  if (!name.empty() && is_secret(secrecy_of(name), argument.text.substr(name.size() + 1))) {
    argument.mask.mark(name.size() + 1, argument.text.size());
  }
}

bool mark_option_values(std::span<Argument> command) {
  constexpr std::string_view kUserOptions = "--user --proxy-user --login";
  bool reads_credential = false;
  bool takes_settings = false;  // as in `aws configure set NAME VALUE`
  for (size_t i = 0; i < command.size(); ++i) {
    const std::string_view word = command[i].text;
    const bool has_next = i + 1 < command.size();
    reads_credential |= asks_for_standard_input(word, has_next ? command[i + 1].text : "");
    if (const std::string_view name = assigned_name(word); is_one_of(name, kUserOptions)) {
      mark_user_and_password(command[i], name.size() + 1);
    }
    if (!has_next) break;

    Argument& next = command[i + 1];
    const bool is_setting = takes_settings && word.find_first_of("= ") == kNowhere &&
                            !word.starts_with('-') && secrecy_of(word) == Secrecy::kCertain;
    if ((is_option(word) || is_setting) && is_value_of(word, next.text)) {
      next.mask.mark(0, next.text.size());
    }
    if (is_one_of(word, kUserOptions)) mark_user_and_password(next, 0);
    if (i + 3 < command.size() && is_login(command.subspan(i, 4))) {
      command[i + 3].mask.mark(0, command[i + 3].text.size());
    }
    takes_settings |= is_one_of(word, "set SET config setenv machine");  // the last is .netrc's
  }
  return reads_credential;
}

}  // namespace footfall::credentials
