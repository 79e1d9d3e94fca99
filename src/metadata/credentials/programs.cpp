#include "metadata/credentials/programs.h"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <vector>

#include "base/text.h"
#include "metadata/credentials/characters.h"
#include "metadata/credentials/program_table.h"
#include "metadata/credentials/secrecy.h"
#include "metadata/names.h"

namespace footfall::credentials {

namespace {

using RuleIndex = std::unordered_multimap<std::string_view, const ProgramRule*>;

const RuleIndex& rules_by_program() {
  static const RuleIndex index = [] {
    RuleIndex rules;
    for (const ProgramRule& rule : kProgramRules) {
      for (const std::string_view program : split(rule.programs, ' '))
        rules.emplace(program, &rule);
    }
    return rules;
  }();
  return index;
}

// Several options of one letter in one word, as in `curl -sSu`.
bool is_cluster(std::string_view word) {
  constexpr size_t kLongest = 8;
  return word.size() <= kLongest && word.starts_with('-') && skip(word, 1, is_alpha) == word.size();
}

// If `word` is the option, where its value starts. The word's size stands for the next word.
std::optional<size_t> match_option(std::string_view word, std::string_view option, Place place) {
  if (word == option) return place == Place::kJoined ? std::nullopt : std::optional(word.size());
  const bool is_letter = option.size() == 2 && option[0] == '-';
  if (place == Place::kLastWord || place == Place::kStandardInput) {
    if (is_letter && is_cluster(word) && is_in(option[1], word)) return word.size();
  } else if (word.starts_with(option)) {
    if (word[option.size()] == '=') return option.size() + 1;
    if (place == Place::kJoined || (place == Place::kValue && is_letter)) return option.size();
  } else if (place == Place::kValue && is_letter && is_cluster(word) && word.back() == option[1]) {
    return word.size();
  }
  return std::nullopt;
}

void mark_password(Argument& argument, size_t from, char separator) {
  size_t to = argument.text.size();
  if (separator != 0) {
    const size_t middle = argument.text.find(separator, from);
    if (middle == kNowhere) return;
    // With an empty password, the user's name is a token.
    if (middle + 1 == to) {
      to = middle;
    } else {
      from = middle + 1;
    }
  }
  if (!is_reference(argument.text.substr(from, to - from))) argument.mask.mark(from, to);
}

void mark_oracle_logon(Argument& argument) {
  const std::string_view word = argument.text;
  const size_t slash = word.find('/');
  const size_t equals = word.substr(0, slash).find('=');
  if (slash == kNowhere || slash == 0 || is_in(word[0], "@.-")) return;
  if (equals != kNowhere && lower_case(word.substr(0, equals)) != "userid") return;
  const size_t sign = word.rfind('@');
  const size_t end = sign > slash ? std::min(sign, word.size()) : word.size();
  if (!is_reference(word.substr(slash + 1, end - slash - 1))) argument.mask.mark(slash + 1, end);
}

class ProgramReader {
 public:
  explicit ProgramReader(std::span<Argument> command) : command_(command) {}

  void notice_program(const std::string& name) {
    std::erase_if(rules_, [&](const ProgramRule* rule) { return is_one_of(name, rule->until); });
    const auto [first, last] = rules_by_program().equal_range(name);
    for (auto entry = first; entry != last; ++entry) {
      const ProgramRule* rule = entry->second;
      if (std::ranges::find(rules_, rule) == rules_.end()) rules_.push_back(rule);
      reads_credential_ |= rule->place == Place::kStandardInput && rule->options.empty();
    }
  }

  bool run() {
    for (size_t i = 0; i < command_.size(); ++i) {
      for (const ProgramRule* rule : rules_) apply(*rule, i);
      notice_program(program_name(command_[i].text, i == 0));
    }
    if (ends_with_credential_) mark_password(command_.back(), 0, 0);
    return reads_credential_;
  }

 private:
  void apply(const ProgramRule& rule, size_t i) {
    if (rule.place == Place::kOracleLogon) return mark_oracle_logon(command_[i]);
    if (rule.options.empty()) {
      ends_with_credential_ |= rule.place == Place::kLastWord;
      return;
    }
    for (const std::string_view option : split(rule.options, ' ')) {
      const std::optional<size_t> value = match_option(command_[i].text, option, rule.place);
      if (!value) continue;
      const bool has_next = i + 1 < command_.size();
      if (rule.place == Place::kStandardInput) {
        reads_credential_ = true;
      } else if (rule.place == Place::kLastWord) {
        ends_with_credential_ |= has_next;
      } else if (*value < command_[i].text.size()) {
        mark_password(command_[i], *value, rule.separator);
      } else if (has_next) {
        mark_password(command_[i + 1], 0, rule.separator);
      }
    }
  }

  std::span<Argument> command_;
  std::vector<const ProgramRule*> rules_;  // of the programs named so far
  bool ends_with_credential_ = false;
  bool reads_credential_ = false;
};

}  // namespace

std::string program_name(std::string_view word, bool is_first) {
  // The brackets are make's, as in $(CURL) and $(Q)curl, and the at signs those of @CURL@.
  word = word.substr(0, word.find_last_not_of(")}@") + 1);
  word.remove_prefix(word.find_last_of("/,(){ ") + 1);
  word.remove_prefix(skip(word, 0, [&](char c) { return is_in(c, is_first ? "@+-" : "@"); }));
  if (word.ends_with(".exe")) word.remove_suffix(4);
  return lower_case(word);
}

bool mark_program_options(std::span<Argument> command, std::string_view variable) {
  ProgramReader reader(command);
  for (const std::string& word : words_of_name(variable)) reader.notice_program(word);
  return reader.run();
}

}  // namespace footfall::credentials
