#pragma once

#include <map>
#include <string>
#include <string_view>

namespace footfall {

// Except under kAll, a value is kept only if its variable is known to be harmless, and even then
// any credential that shows in it is hidden.
enum class EnvironmentPolicy {
  kMinimal,  // only variables that change how a program runs
  kSafe,     // every name
  kAll,
};

using Environment = std::map<std::string, std::string>;

// What kSafe keeps of a variable's value.
std::string safe_value(std::string_view name, std::string_view value);

// `entries` is a null-ended list of "NAME=value", like `environ`.
Environment filter_environment(const char* const* entries, EnvironmentPolicy policy);

}  // namespace footfall
