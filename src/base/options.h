// Options as plain data. Each subject declares its own once, and the command line, the man page,
// the shells' completions, the C API and Python all work from that declaration.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace footfall {

struct Option {
  std::string group;       // its heading in --help
  std::string names;       // "-o,--output"
  std::string value_name;  // empty for a flag
  std::string help;
  // It is called for each use of the option, in order, and throws UsageError.
  std::function<void(const std::string& value)> take{};
  std::vector<std::string_view> choices{};  // the only values that it takes, if there are few
  bool is_repeatable = false;               // otherwise a second value is a wrong call

  // The long name.
  std::string name() const { return names.substr(names.rfind(',') + 1); }
};

// One command's options, the rules between them, and which of them were given. Where a method takes
// `names`, those are long names or whole groups, between commas.
class OptionSet {
 public:
  Option& add(Option option) { return options_.emplace_back(std::move(option)); }
  const std::vector<Option>& all() const { return options_; }

  // These two throw UsageError if there is no such option.
  Option& operator[](std::string_view name);
  void set(std::string_view name, const std::string& value);

  // The first of `names` that was given, or nothing.
  std::string first_given(std::string_view names) const;
  bool has(std::string_view names) const { return !first_given(names).empty(); }

  // Each of `names` is a wrong call without, or beside, one of `others`. In the message, {0} stands
  // for that option and {1} for the other.
  void needs(std::string names, std::string others, std::string message);
  void excludes(std::string names, std::string others, std::string message);

  // Throws UsageError for the first rule that is broken.
  void check() const;

 private:
  struct Rule {
    std::string names;
    std::string others;
    bool is_exclusion;
    std::string message;
  };

  std::vector<Option> options_;
  std::vector<Rule> rules_;
  std::set<std::string> given_;
};

// These parse an option's value, and throw UsageError.
uint64_t count_of(std::string_view option, const std::string& value, uint64_t least = 0,
                  uint64_t most = UINT64_MAX);
// "1.5ms" or "-2s", in nanoseconds.
int64_t time_of(std::string_view option, std::string_view value);
// The index of `value` among `choices`.
size_t parse_choice(std::string_view option, const std::string& value,
                    const std::vector<std::string_view>& choices);

// The rest complete a declaration, by saying what its value is and where it goes.
Option repeatable(Option option);
Option flag_option(Option option, bool& target);

template <class Target>
Option text_option(Option option, Target& target) {
  option.take = [&target](const std::string& value) { target = value; };
  return option;
}

template <class Target>
Option count_option(Option option, Target& target, uint64_t least = 0, uint64_t most = UINT64_MAX) {
  option.take = [name = option.name(), &target, least, most](const std::string& value) {
    target = count_of(name, value, least, most);
  };
  return option;
}

// The target gets the index of the choice, as a `Value`.
template <class Value, class Target>
Option choice_option(Option option, const std::vector<std::string_view>& choices, Target& target) {
  option.choices = choices;
  option.take = [name = option.name(), choices, &target](const std::string& value) {
    target = static_cast<Value>(parse_choice(name, value, choices));
  };
  return option;
}

}  // namespace footfall
