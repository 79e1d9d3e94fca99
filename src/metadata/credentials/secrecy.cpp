#include "metadata/credentials/secrecy.h"

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "base/text.h"
#include "metadata/credentials/characters.h"
#include "metadata/names.h"

namespace footfall::credentials {

namespace {

// How much of a name a keyword must be. Names are split into words at punctuation and capitals.
enum class Match {
  kInsideWord,  // PGPASSWORD
  kEndOfWord,   // SSHPASS, TOKEN_GITHUB
  kLastWord,    // USER_PIN, but neither SPIN nor --pin-threads
};

struct Keyword {
  std::string_view text;
  Match match;
  Secrecy secrecy;
  // These two list what may come just before the keyword, as a word or joined to it.
  std::string_view harmless_after{};
  std::string_view certain_after{};
};

constexpr std::string_view kKindsOfKey =
    "api access secret license licence app auth master client account encryption signing";

constexpr Keyword kKeywords[] = {
    {"passw", Match::kInsideWord, Secrecy::kCertain},
    {"passphrase", Match::kInsideWord, Secrecy::kCertain},
    {"passcode", Match::kInsideWord, Secrecy::kCertain},
    {"secret", Match::kInsideWord, Secrecy::kCertain},
    {"apikey", Match::kInsideWord, Secrecy::kCertain},
    {"accesskey", Match::kInsideWord, Secrecy::kCertain},
    {"authorization", Match::kInsideWord, Secrecy::kCertain},
    {"bearer", Match::kInsideWord, Secrecy::kCertain},
    {"webhook", Match::kInsideWord, Secrecy::kCertain},
    {"credential", Match::kInsideWord, Secrecy::kLikely},
    {"cookie", Match::kInsideWord, Secrecy::kLikely},
    {"token", Match::kEndOfWord, Secrecy::kCertain,
     "eos bos pad unk sep cls mask stop start end first last next per"},
    {"tokens", Match::kEndOfWord, Secrecy::kUnlessCount, "special stop", "api access auth"},
    {"key", Match::kEndOfWord, Secrecy::kLikely,
     "sort primary foreign partition shard group join row hot start end public pub mon don tur hoc "
     "lac",
     kKindsOfKey},
    {"keys", Match::kEndOfWord, Secrecy::kUnlessCount, "sort group join hot public mon",
     kKindsOfKey},
    {"pass", Match::kEndOfWord, Secrecy::kLikely,
     "by com sur ask r low high band one two single multi first second sub pre post render run "
     "debug print dump",
     "db ssh user admin root store key require"},
    {"passin", Match::kEndOfWord, Secrecy::kCertain},
    {"passout", Match::kEndOfWord, Secrecy::kCertain},
    {"pwd", Match::kEndOfWord, Secrecy::kCertain},
    {"pw", Match::kEndOfWord, Secrecy::kLikely, "", "db user admin root bind"},
    {"auth", Match::kEndOfWord, Secrecy::kLikely},
    {"creds", Match::kEndOfWord, Secrecy::kLikely},
    {"jwt", Match::kEndOfWord, Secrecy::kLikely},
    {"authenticate", Match::kLastWord, Secrecy::kLikely},
    {"dsn", Match::kLastWord, Secrecy::kLikely},
    {"otp", Match::kLastWord, Secrecy::kLikely},
    {"totp", Match::kLastWord, Secrecy::kLikely},
    {"pat", Match::kLastWord, Secrecy::kLikely},
    {"pin", Match::kLastWord, Secrecy::kLikely, "cpu core thread numa mpi"},
    {"psk", Match::kLastWord, Secrecy::kLikely},
    {"salt", Match::kLastWord, Secrecy::kLikely},
    {"session", Match::kLastWord, Secrecy::kLikely},
    {"sessionid", Match::kLastWord, Secrecy::kLikely},
    {"sig", Match::kLastWord, Secrecy::kLikely},
    {"signature", Match::kLastWord, Secrecy::kLikely},
    {"code", Match::kLastWord, Secrecy::kNone, "", "access auth"},
    {"word", Match::kLastWord, Secrecy::kNone, "", "pass"},
    {"phrase", Match::kLastWord, Secrecy::kNone, "", "pass seed"},
    {"string", Match::kLastWord, Secrecy::kNone, "", "connection conn"},
};

// A name that ends in one of these describes a credential, and does not hold it: --password-file.
constexpr std::string_view kAttributes =
    "file files path paths dir folder fd stdin url uri endpoint port name names authentication "
    "size sizes len length bits bytes width count num min max minimum maximum limit range space "
    "type t format mode method algorithm algo scheme policy version timeout ttl expiry rate budget "
    "dist distribution pattern prefix order column col field index offset plugin pipeline manager "
    "remarks missed analysis through src srcs sources obj objs objects lib libs flags cflags";
// These leave a name's meaning as it is: SESSION_ID, KEY_HEX.
constexpr std::string_view kEncodings = "id value code hex b base str string data text";
constexpr std::string_view kCounting = "max min num n nr number total avg count";
// An option that starts with one of these takes no value: --no-password.
constexpr std::string_view kSwitching = "no fno mno disable without skip ask prompt ignore";
// A name that starts with one of these probably has the value yes or no: USE_PASSWORD.
constexpr std::string_view kAsking = "use enable has have is need show allow";

constexpr std::string_view kHarmlessWords =
    "true false yes no on off none null auto default all random sequential uniform zipf zipfian "
    "core cores socket sockets thread threads numa compact scatter int long str string len lambda";
constexpr std::string_view kFileExtensions =
    "c cc cpp cxx h hpp cu f90 rs go py sh o a so ll bc mk txt csv tsv json jsonl yaml yml toml "
    "xml "
    "ini cfg conf log out dat bin pem crt der pub key p12 jks gz";

Secrecy secrecy_at(std::span<const std::string> words, size_t i, const Keyword& keyword) {
  const std::string_view word = words[i];
  if (word.size() < keyword.text.size()) return Secrecy::kNone;
  const bool matches = keyword.match == Match::kInsideWord  ? word.find(keyword.text) != kNowhere
                       : keyword.match == Match::kEndOfWord ? word.ends_with(keyword.text)
                                                            : word == keyword.text;
  if (!matches) return Secrecy::kNone;

  const size_t following = words.size() - i - 1;
  // The URL of a webhook is its credential.
  if (following > 0 && is_one_of(words.back(), kAttributes) && keyword.text != "webhook") {
    return Secrecy::kNone;
  }
  if (keyword.match == Match::kInsideWord) return keyword.secrecy;

  std::string_view before = word.substr(0, word.size() - keyword.text.size());
  if (before.empty() && i > 0) before = words[i - 1];
  const bool is_last = following == 0 || (following == 1 && is_one_of(words.back(), kEncodings));
  if (!is_last && keyword.match == Match::kLastWord) return Secrecy::kNone;
  if (is_one_of(before, keyword.certain_after)) return Secrecy::kCertain;
  if (is_one_of(before, keyword.harmless_after)) return Secrecy::kNone;
  const bool may_count = !is_last || is_one_of(before, kCounting);
  return may_count ? std::min(keyword.secrecy, Secrecy::kUnlessCount) : keyword.secrecy;
}

// "2", a list of processors such as "0-3,8", or a key for sort such as "2,2nr".
bool is_small_numbers(std::string_view value) {
  if (std::ranges::all_of(value, is_digit)) return value.size() <= 2;
  for (size_t at = 0;; ++at) {
    const size_t letters = skip(value, at, is_digit);
    const size_t end = skip(value, letters, [](char c) { return is_in(c, "bdfghiMnRrV"); });
    if (letters == at || letters - at > 3 || end - letters > 2) return false;
    if (end == value.size()) return true;
    if (!is_in(value[end], ",.-")) return false;
    at = end;
  }
}

bool is_path(std::string_view value) {
  if (value == "$(shell pwd)" || value == "`pwd`") return true;
  const auto is_path_part = [](char c) { return is_name_part(c) || is_in(c, "/~$(){}"); };
  if (!std::ranges::all_of(value, is_path_part)) return false;
  if (has_file_extension(value)) return true;
  // A key in Base64 has slashes too, so the first folder must look like one.
  const bool is_absolute = value.starts_with('/');
  if (!is_absolute && value.find('/') == kNowhere) return false;
  value.remove_prefix(is_absolute ? 1 : 0);
  const std::string_view first = value.substr(0, value.find('/'));
  return is_absolute
             ? std::ranges::none_of(first, [](char c) { return is_upper(c) || is_digit(c); })
             : is_one_of(first, ". .. ~") || is_reference(first);
}

}  // namespace

Secrecy secrecy_of(std::string_view name) {
  if (name.starts_with("-D")) name.remove_prefix(2);  // a macro, or a Java property
  if (name.size() < 2) return Secrecy::kNone;
  // PWD is the shell's folder, but also ODBC's password.
  if (name == "PWD" || name == "OLDPWD") return Secrecy::kLikely;
  const std::vector<std::string> words = words_of_name(name);
  Secrecy highest = Secrecy::kNone;
  for (size_t i = 0; i < words.size(); ++i) {
    for (const Keyword& keyword : kKeywords) {
      highest = std::max(highest, secrecy_at(words, i, keyword));
    }
  }
  if (highest != Secrecy::kCertain) return highest;
  const bool is_yes_or_no = is_one_of(words[0], kSwitching) || is_one_of(words[0], kAsking);
  return is_yes_or_no ? Secrecy::kLikely : highest;
}

bool is_secret(Secrecy secrecy, std::string_view value) {
  constexpr size_t kLongestCount = 13;
  if (secrecy == Secrecy::kNone || value.empty() || is_reference(value)) return false;
  if (secrecy == Secrecy::kCertain) return true;
  if (secrecy == Secrecy::kUnlessCount && value.size() <= kLongestCount && parse_count(value)) {
    return false;
  }
  return !is_small_numbers(value) && !is_path(value) &&
         !is_one_of(lower_case(value), kHarmlessWords);
}

bool is_switch(std::string_view option) {
  // For a compiler, these define a macro, choose a warning and name a library.
  if (option.starts_with("-D") || option.starts_with("-W") || option.starts_with("-lsecret")) {
    return true;
  }
  const std::vector<std::string> words = words_of_name(option);
  return !words.empty() && is_one_of(words[0], kSwitching);
}

bool is_reference(std::string_view value) {
  if (value.starts_with("$$")) value.remove_prefix(1);  // the shell's variable, in a recipe
  const bool has_brackets = (value.starts_with("$(") && value.ends_with(')')) ||
                            (value.starts_with("${") && value.ends_with('}'));
  return has_brackets &&
         skip(value, 2, [](char c) { return is_alnum(c) || c == '_'; }) == value.size() - 1;
}

bool has_file_extension(std::string_view name) {
  const size_t dot = name.rfind('.');
  return dot != kNowhere && is_one_of(name.substr(dot + 1), kFileExtensions);
}

}  // namespace footfall::credentials
