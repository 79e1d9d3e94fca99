#include "base/options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace footfall {

Option& OptionSet::operator[](std::string_view name) {
  const auto found = std::ranges::find(options_, name, &Option::name);
  if (found == options_.end()) throw UsageError("there is no option " + excerpt(name));
  return *found;
}

void OptionSet::set(std::string_view name, const std::string& value) {
  const Option& option = (*this)[name];
  if (!given_.insert(option.name()).second && !option.value_name.empty() && !option.is_repeatable)
    throw UsageError(option.name() + " can be given only once");
  if (option.take) option.take(value);
}

std::string OptionSet::first_given(std::string_view names) const {
  for (const std::string_view name : split(names, ',')) {
    for (const Option& option : options_) {
      if ((option.name() == name || option.group == name) && given_.contains(option.name()))
        return option.name();
    }
  }
  return "";
}

void OptionSet::needs(std::string names, std::string others, std::string message) {
  rules_.push_back({std::move(names), std::move(others), false, std::move(message)});
}

void OptionSet::excludes(std::string names, std::string others, std::string message) {
  rules_.push_back({std::move(names), std::move(others), true, std::move(message)});
}

void OptionSet::check() const {
  for (const Rule& rule : rules_) {
    if (has(rule.names) && has(rule.others) == rule.is_exclusion)
      throw UsageError(fmt::format(fmt::runtime(rule.message), first_given(rule.names),
                                   first_given(rule.others)));
  }
}

uint64_t count_of(std::string_view option, const std::string& value, uint64_t least,
                  uint64_t most) {
  const std::optional<uint64_t> count = parse_count(value);
  if (!count) {
    throw UsageError(
        fmt::format("{}: '{}' is not a whole number, such as 5000 or 20M", option, value));
  }
  if (*count < least) throw UsageError(fmt::format("{}: must be at least {}", option, least));
  if (*count > most) throw UsageError(fmt::format("{}: must be at most {}", option, most));
  return *count;
}

int64_t time_of(std::string_view option, std::string_view value) {
  const bool is_negative = value.starts_with('-');
  const std::string_view text = value.substr(is_negative || value.starts_with('+') ? 1 : 0);
  // Digit by digit, since a double cannot hold the nanoseconds between two epochs.
  for (const auto& [unit, places] :
       {std::pair("ns", 0U), std::pair("us", 3U), std::pair("ms", 6U), std::pair("s", 9U)}) {
    if (!text.ends_with(unit)) continue;
    const std::string_view number = text.substr(0, text.rfind(unit));
    const size_t dot = std::min(number.find('.'), number.size());
    std::string fraction(number.substr(std::min(dot + 1, number.size())));
    if (fraction.size() > places || number.empty() ||
        number.find_first_not_of("0123456789.") != number.npos)
      break;
    fraction.resize(places, '0');
    const std::optional<uint64_t> nanoseconds =
        parse_count(std::string(number.substr(0, dot)) + fraction);
    if (nanoseconds && *nanoseconds < INT64_MAX / 4)
      return static_cast<int64_t>(*nanoseconds) * (is_negative ? -1 : 1);
  }
  throw UsageError(std::string(option) + ": " + excerpt(value) +
                   " is not a time such as 1.5s, 20ms, 3us or 100ns");
}

size_t parse_choice(std::string_view option, const std::string& value,
                    const std::vector<std::string_view>& choices) {
  const auto found = std::ranges::find(choices, lower_case(value));
  if (found != choices.end()) return found - choices.begin();
  throw UsageError(
      fmt::format("{}: '{}' is not one of {}", option, value, fmt::join(choices, ", ")));
}

Option repeatable(Option option) {
  option.help += " (repeatable)";
  option.is_repeatable = true;
  return option;
}

Option flag_option(Option option, bool& target) {
  option.take = [&target](const std::string& /*value*/) { target = true; };
  return option;
}

}  // namespace footfall
