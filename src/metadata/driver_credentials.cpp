#include "metadata/driver_credentials.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>
#include <vector>

#include "metadata/credentials.h"

namespace footfall {

namespace {

// The stretch of `word` from the first to the last thing that is hidden in `shown`.
std::string hidden_part(std::string_view word, std::string_view shown) {
  const size_t before = shown.find(kHidden);
  const size_t after = shown.size() - shown.rfind(kHidden) - kHidden.size();
  return std::string(word.substr(before, word.size() - before - after));
}

}  // namespace

std::set<std::string> credential_names_in(std::string_view source) {
  const auto is_in_identifier = [](unsigned char c) {
    return c >= 0x80 || c == '_' || std::isalnum(c) != 0;
  };
  std::set<std::string> names;
  while (!source.empty()) {
    const size_t size = std::ranges::find_if_not(source, is_in_identifier) - source.begin();
    if (names_credential(source.substr(0, size))) names.emplace(source.substr(0, size));
    source.remove_prefix(std::min(size + 1, source.size()));
  }
  return names;
}

void hide_driver_credentials(Driver& driver) {
  // A statement that could not be parsed may have been a command that uses a string as a password.
  std::set<std::string> secrets(driver.unread_uses.begin(), driver.unread_uses.end());
  for (const auto& row : driver.groups) {
    CommandGroup& group = driver.groups[row.first];
    std::map<std::string, std::string> changed;
    for (std::vector<std::string>& line : group.lines) {
      // A line of flags that was put together apart from the program does not name it.
      std::vector<std::string> command = {group.program};
      command.insert(command.end(), line.begin(), line.end());
      command = hide_credentials(std::move(command));
      for (size_t i = 0; i < line.size(); ++i) {
        if (line[i] == command[i + 1]) continue;
        secrets.insert(hidden_part(line[i], command[i + 1]));
        changed[line[i]] = command[i + 1];
        line[i] = command[i + 1];
      }
    }
    for (std::string& flag : group.flags) {
      const auto found = changed.find(flag);
      flag = found != changed.end() ? found->second
                                    : hide_credentials(std::vector{group.program, flag})[1];
    }
  }
  for (Table<std::string>* table : {&driver.options, &driver.environment}) {
    for (const auto& [name, value] : *table) {
      if (secrets.contains(value)) (*table)[name] = kHidden;
    }
  }
}

}  // namespace footfall
