#include "metadata/driver_credentials.h"

#include <map>
#include <set>
#include <string>
#include <string_view>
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

void hide_driver_credentials(python::Driver& driver) {
  std::set<std::string> secrets;
  for (const auto& row : driver.groups) {
    python::CommandGroup& group = driver.groups[row.first];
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
