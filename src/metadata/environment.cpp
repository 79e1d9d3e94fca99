#include "metadata/environment.h"

#include <algorithm>
#include <string_view>

#include "base/text.h"

namespace footfall {

namespace {

constexpr std::string_view kHidden = "[hidden]";

template <class Test>
bool any_word(std::string_view words, Test test) {
  return std::ranges::any_of(split(words, ' '), test);
}

bool changes_how_programs_run(std::string_view name) {
  return any_word("OMP_ GOMP_ KMP_ MALLOC_ LD_",
                  [&](auto prefix) { return name.starts_with(prefix); }) ||
         any_word(
             "GLIBC_TUNABLES OMPI_COMM_WORLD_RANK OMPI_COMM_WORLD_SIZE OMPI_COMM_WORLD_LOCAL_RANK "
             "PMI_RANK PMI_SIZE PMIX_RANK SLURM_PROCID SLURM_LOCALID SLURM_NTASKS",
             [&](auto known) { return name == known; });
}

bool names_credential(std::string_view name) {
  std::string lower = lower_case(name);
  if (lower == "pwd" || lower == "oldpwd") return false;
  std::ranges::replace(lower, '-', '_');
  const auto has = [&](auto part) { return lower.find(part) != lower.npos; };
  const auto has_word = [&](auto word) { return std::ranges::count(split(lower, '_'), word) > 0; };
  return any_word(
             "token secret passw passphrase credential cookie apikey accesskey privatekey "
             "authorization bearer webhook signature connection_string",
             has) ||
         any_word("key keys pass pwd pw auth pat jwt dsn sig salt private session", has_word);
}

// In "scheme://user:password@host". A user with no password is often a token, so it goes too.
void hide_url_passwords(std::string& value) {
  for (size_t at = 0; (at = value.find("://", at)) != value.npos;) {
    at += 3;
    const size_t end = std::min(value.find_first_of(" \t\n", at), value.find("://", at));
    const std::string_view rest = std::string_view(value).substr(at, end - at);
    // A password may hold a slash, and a path an at sign.
    const size_t in_authority = rest.substr(0, rest.find('/')).rfind('@');
    const size_t sign = in_authority != rest.npos ? in_authority : rest.rfind('@');
    const size_t colon = rest.find(':');
    if (sign == rest.npos || rest.find('/') < std::min(colon, sign)) continue;
    const size_t from = colon < sign ? colon + 1 : 0;
    value.replace(at + from, sign - from, kHidden);
  }
}

// In "...?token=x&..." and "Server=a;Password=x".
void hide_parameters(std::string& value) {
  constexpr const char* kBreaks = "?&;, \t\n";
  for (size_t equals = 0; (equals = value.find('=', equals)) != value.npos; ++equals) {
    const size_t start = value.find_last_of(kBreaks, equals) + 1;
    if (!names_credential(std::string_view(value).substr(start, equals - start))) continue;
    value.replace(equals + 1, value.find_first_of(kBreaks, equals) - equals - 1, kHidden);
  }
}

}  // namespace

Environment filter_environment(const char* const* entries, EnvironmentPolicy policy) {
  Environment kept;
  for (; *entries != nullptr; ++entries) {
    const std::string_view entry = *entries;
    const std::string_view name = entry.substr(0, entry.find('='));
    if (policy == EnvironmentPolicy::kMinimal && !changes_how_programs_run(name)) continue;
    std::string value(entry.substr(std::min(name.size() + 1, entry.size())));
    if (policy != EnvironmentPolicy::kAll) {
      if (names_credential(name) || value.find("PRIVATE KEY") != value.npos) value = kHidden;
      hide_url_passwords(value);
      hide_parameters(value);
    }
    kept.emplace(name, std::move(value));
  }
  return kept;
}

}  // namespace footfall
