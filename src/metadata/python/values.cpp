#include "metadata/python/values.h"

#include <algorithm>

#include "metadata/python/tokens.h"

namespace footfall::python {

namespace {

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

bool is_plain(std::string_view text) {
  return std::ranges::all_of(text, [](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || std::string_view("-_.+").find(c) != kNone;
  });
}

std::string program_of(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const bool is_name =
      !path.starts_with('-') && is_plain(name) && std::ranges::any_of(name, is_letter);
  return is_name ? std::string(name) : "";
}

}  // namespace

Value literal(std::string text) {
  std::string program = program_of(text);
  return {std::move(text), true, false, std::move(program)};
}

Value placeholder(std::string_view name) { return {"{" + std::string(name) + "}"}; }

Value concatenate(const Value& left, const Value& right) {
  if (left.text.empty()) return right;
  std::string text = left.text + right.text;
  std::string program = left.text.ends_with('/') ? right.program : program_of(text);
  return {std::move(text), left.is_exact && right.is_exact, false, std::move(program)};
}

std::optional<std::string> flag_of(const Value& word) {
  if (word.text == "--") return word.text;
  const size_t dashes = word.text.find_first_not_of('-');
  if (dashes == 0 || dashes > 2 || !is_letter(word.text[dashes])) return std::nullopt;
  const std::string name = word.text.substr(0, word.text.find_first_of(word.is_exact ? "=" : "={"));
  // With a space it is a sentence, such as "-v is ignored".
  if (name.find_first_of(" \t\n") != kNone) return std::nullopt;
  return word.is_exact && word.text.find('\n') == kNone ? word.text : name;
}

std::string List::program() const {
  if (words.empty()) return "";
  const std::string& first = words[0].program;
  const bool runs_script =
      first.starts_with("python") && words.size() > 1 && words[1].program.ends_with(".py");
  return runs_script ? words[1].program : first;
}

bool List::has_flags() const {
  return std::ranges::any_of(words, [](const Value& word) { return flag_of(word).has_value(); });
}

Value Lists::make(const std::string& function) {
  budget_.spend(4 * Budget::kStep + function.size());
  return {.list = &lists_.emplace_back(List{{}, function})};
}

void Lists::add(List& list, const Value& value) {
  budget_.spend(4 * Budget::kStep * (value.list != nullptr ? value.list->words.size() : 1));
  std::vector<Value> words = value.list != nullptr ? value.list->words : std::vector{value};
  for (const Value& word : words) budget_.spend(word.text.size());

  if (List* other = value.list; other != nullptr && other != &list) {
    // In ["time", "-v"] + command, each program keeps its own flags. A list written in place has
    // no name, and is just more words.
    const bool is_wrapped = !list.words.empty() && other->is_whole && value.text != Value{}.text &&
                            !other->program().empty() && other->has_flags();
    if (is_wrapped) {
      words = {Value{value.text}};
    } else {
      other->is_ignored = true;
      list.is_whole |= other->is_whole;
      list.is_for_command |= other->is_for_command;
    }
  }
  list.words.insert(list.words.end(), words.begin(), words.end());
}

}  // namespace footfall::python
