
#include "metadata/credentials/characters.h"
#include "metadata/credentials/patterns.h"
#include "metadata/credentials/secrecy.h"

namespace footfall::credentials {

namespace {

void mark_unless_reference(std::string_view text, size_t from, size_t to, Mask& mask) {
  if (!is_reference(text.substr(from, to - from))) mask.mark(from, to);
}

// `line` is what follows "://", up to the next URL or the end of the line.
size_t end_of_user_info(std::string_view line) {
  const std::string_view url = line.substr(0, line.find_first_of(kSpaces));
  const size_t slash = url.find('/');
  const size_t colon = url.find(':');
  if (const size_t sign = url.substr(0, slash).rfind('@'); sign != kNowhere) {
    // The password goes on if a slash in it follows an at sign in it: "user:p@ss/word@host".
    return colon < sign ? url.substr(0, url.find('?', sign)).rfind('@') : sign;
  }
  if (colon == kNowhere || slash < colon || url.starts_with('[')) return kNowhere;
  // People do not escape slashes and spaces in passwords. A port is no password.
  if (const size_t sign = url.rfind('@'); sign != kNowhere) return sign;
  const size_t after_port = skip(url, colon + 1, is_digit);
  const bool is_port = !is_alpha(char_at(url, after_port));
  return is_port ? kNowhere : line.find('@');
}

void mark_after_schemes(std::string_view text, Mask& mask) {
  for (size_t at = 0; (at = text.find("://", at)) != kNowhere;) {
    at += 3;
    std::string_view line = text.substr(at, text.find("://", at) - at);
    line = line.substr(0, line.find('\n'));
    const size_t sign = end_of_user_info(line);
    if (sign == kNowhere) continue;
    // A user with no password is often a token, so it is hidden too.
    const size_t colon = line.find(':');
    if (colon + 1 == sign) {
      mark_unless_reference(text, at, at + colon, mask);
    } else {
      mark_unless_reference(text, at + (colon < sign ? colon + 1 : 0), at + sign, mask);
    }
  }
}

// As in Go's and rsync's "user:password@host". The word is at `offset` in the text.
void mark_without_scheme(std::string_view word, size_t offset, Mask& mask) {
  word = word.substr(0, word.find("://"));
  const size_t sign = word.rfind('@');
  if (sign == kNowhere || char_at(word, sign - 1) == '$') return;  // make's and the shell's $@
  const std::string_view host = word.substr(sign + 1);
  if (host.empty() || is_quote(host[0]) || host.starts_with("sha256:")) return;

  // In {"db":"user:password@host"} the first colon is JSON's.
  size_t colon = word.find(':');
  while (colon < sign && is_quote(char_at(word, colon - 1))) colon = word.find(':', colon + 1);
  if (colon > sign) return;
  std::string_view user = word.substr(0, colon);
  user.remove_prefix(user.find_last_of("=\"',") + 1);
  const std::string_view password = word.substr(colon + 1, sign - colon - 1);
  const bool is_path = user.find('/') != kNowhere ||
                       (password.starts_with('/') && password.find('/', 1) != kNowhere);
  // An address in JSON comes here again without its quotes, as {email:name@host}.
  const bool is_address = user == "mailto" || (word[0] == '{' && is_alpha(word[1]));
  if (is_path || is_address || password == "oracle:thin:" || is_reference(password)) return;
  mask.mark(offset + colon + 1, offset + sign);
}

}  // namespace

void mark_url_passwords(std::string_view text, Mask& mask) {
  if (text.find('@') == kNowhere) return;
  mark_after_schemes(text, mask);
  for (size_t at = 0; (at = skip(text, at, is_space)) < text.size();) {
    const size_t end = skip(text, at, [](char c) { return !is_space(c); });
    mark_without_scheme(text.substr(at, end - at), at, mask);
    at = end;
  }
}

}  // namespace footfall::credentials
