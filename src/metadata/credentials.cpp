#include "metadata/credentials.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "metadata/names.h"

namespace footfall {

namespace {

constexpr std::string_view kBlanks = " \t\n";

// Copies a text with parts hidden, in one pass, since a Makefile's values can be megabytes long.
class Censor {
 public:
  explicit Censor(std::string_view text) : text_(text) {}

  void hide(size_t from, size_t to) {
    out_.append(text_.substr(copied_, from - copied_)).append(kHidden);
    copied_ = to;
  }

  // Hides a value that ends at one of `breaks` or is in quotes, and gives its end.
  size_t hide_value(size_t from, std::string_view breaks) {
    if (from < text_.size() && (text_[from] == '"' || text_[from] == '\'')) {
      breaks = text_.substr(from++, 1);
    }
    hide(from, std::min(text_.find_first_of(breaks, from), text_.size()));
    return copied_;
  }

  std::string finish() { return std::move(out_.append(text_.substr(copied_))); }

 private:
  std::string_view text_;
  std::string out_;
  size_t copied_ = 0;
};

// In "scheme://user:password@host". A user with no password is often a token, so it goes too.
std::string hide_url_passwords(std::string_view value) {
  Censor censor(value);
  for (size_t at = 0; (at = value.find("://", at)) != value.npos;) {
    at += 3;
    std::string_view rest = value.substr(at, value.find("://", at) - at);
    rest = rest.substr(0, rest.find_first_of(kBlanks));
    // A password may hold a slash, and a path an at sign.
    const size_t in_authority = rest.substr(0, rest.find('/')).rfind('@');
    const size_t sign = in_authority != rest.npos ? in_authority : rest.rfind('@');
    const size_t colon = rest.find(':');
    if (sign == rest.npos || rest.find('/') < std::min(colon, sign)) continue;
    censor.hide(at + (colon < sign ? colon + 1 : 0), at + sign);
  }
  return censor.finish();
}

// In "...?token=x&...", "Server=a;Password=x" and "-DAPI_KEY=x".
std::string hide_parameters(std::string_view value) {
  constexpr std::string_view kBreaks = "?&;, \t\n";
  Censor censor(value);
  for (size_t at = 0, equals = 0; (equals = value.find('=', at)) != value.npos;) {
    std::string_view name = value.substr(at, equals - at);
    name.remove_prefix(name.find_last_of(kBreaks) + 1);
    at = names_credential(name) ? censor.hide_value(equals + 1, kBreaks) : equals + 1;
  }
  return censor.finish();
}

// In "--password x" and "Authorization: Bearer x".
std::string hide_arguments(std::string_view value) {
  Censor censor(value);
  bool announced = false;
  for (size_t at = 0; (at = value.find_first_not_of(kBlanks, at)) != value.npos;) {
    const std::string_view word = value.substr(at, value.find_first_of(kBlanks, at) - at);
    const bool hides = announced && !word.starts_with('-');
    at = hides ? censor.hide_value(at, " \t\n'\"") : at + word.size();
    announced = !hides && announces_credential(word);
  }
  return censor.finish();
}

}  // namespace

bool names_credential(std::string_view name) {
  constexpr std::array<std::string_view, 14> kParts = {
      "token",  "secret",  "passw",     "passphrase",       "credential",
      "cookie", "apikey",  "accesskey", "privatekey",       "authorization",
      "bearer", "webhook", "signature", "connection_string"};
  std::string lower = lower_case(name);
  if (lower.size() < 2 || lower == "pwd" || lower == "oldpwd") return false;
  std::ranges::replace(lower, '-', '_');
  const auto has = [&](std::string_view part) { return lower.find(part) != lower.npos; };
  const auto is_telling = [](std::string_view word) {
    return is_one_of(word, "key keys pass pwd pw auth pat jwt dsn sig salt private session");
  };
  return std::ranges::any_of(kParts, has) || std::ranges::any_of(split(lower, '_'), is_telling);
}

bool announces_credential(std::string_view word) {
  return word.ends_with("Bearer") ||
         (word.starts_with('-') && word.find('=') == word.npos && !word.starts_with("-D") &&
          !word.starts_with("-W") && names_credential(word));
}

std::string hide_credentials(std::string_view name, std::string_view value) {
  if (names_credential(name) || value.find("PRIVATE KEY") != value.npos) {
    return std::string(kHidden);
  }
  return hide_arguments(hide_parameters(hide_url_passwords(value)));
}

std::vector<std::string> hide_credentials(std::vector<std::string> command) {
  bool announced = false;
  for (std::string& word : command) {
    word = announced && !word.starts_with('-') ? std::string(kHidden) : hide_credentials("", word);
    announced = announces_credential(word);
  }
  return command;
}

}  // namespace footfall
