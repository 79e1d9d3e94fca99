#pragma once

#include <map>
#include <string>

namespace footfall {

enum class EnvironmentPolicy {
  kMinimal,  // only variables that change how a program runs, with credentials hidden
  kSafe,     // every name, with credentials hidden
  kAll,
};

using Environment = std::map<std::string, std::string>;

// `entries` is a null-ended list of "NAME=value", like `environ`.
Environment filter_environment(const char* const* entries, EnvironmentPolicy policy);

}  // namespace footfall
