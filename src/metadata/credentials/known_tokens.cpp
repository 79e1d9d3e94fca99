#include <algorithm>

#include "metadata/credentials/characters.h"
#include "metadata/credentials/patterns.h"

namespace footfall::credentials {

namespace {

struct TokenShape {
  std::string_view prefix;
  size_t least;                           // characters after the prefix
  std::string_view punctuation = "-_";    // what they may be besides letters and digits
  bool may_start_ordinary_names = false;  // if so, they must include a digit or a capital
};

constexpr TokenShape kTokenShapes[] = {
    // GitHub and GitLab
    {"ghp_", 8},
    {"gho_", 8},
    {"ghu_", 8},
    {"ghs_", 8},
    {"ghr_", 8},
    {"github_pat_", 8},
    {"glpat-", 8, "-_."},
    {"glptt-", 8},
    {"glrt-", 8, "-_."},
    {"gldt-", 8},
    // Amazon and Google
    {"AKIA", 16, ""},
    {"ASIA", 16, ""},
    {"AIza", 30},
    {"ya29.", 16, "-_."},
    // Slack and Discord
    {"xoxa-", 8},
    {"xoxb-", 8},
    {"xoxp-", 8},
    {"xoxr-", 8},
    {"xoxs-", 8},
    {"xapp-", 16, "-_", true},
    {"hooks.slack.com/", 16, "-_/"},
    {"discord.com/api/webhooks/", 16, "-_/"},
    // Services for models, and Stripe
    {"sk-", 20, "-_", true},
    {"hf_", 30, ""},
    {"nvapi-", 20, "-_", true},
    {"sk_live_", 8},
    {"sk_test_", 8},
    {"rk_live_", 8},
    // Package registries, and Vault
    {"npm_", 30, ""},
    {"pypi-AgE", 16},
    {"dckr_pat_", 8},
    {"hvs.", 20, "-_", true},
    // A JSON Web Token, which starts with {" in Base64
    {"eyJ", 16, "-_.=+/"},
};

// The size of the token that `text` starts with, or 0.
size_t token_size(std::string_view text) {
  for (const TokenShape& shape : kTokenShapes) {
    if (text[0] != shape.prefix[0] || !text.starts_with(shape.prefix)) continue;
    const auto is_part = [&](char c) { return is_alnum(c) || is_in(c, shape.punctuation); };
    const auto looks_random = [](char c) { return is_digit(c) || is_upper(c); };
    const std::string_view start = text.substr(shape.prefix.size(), shape.least);
    if (start.size() == shape.least && std::ranges::all_of(start, is_part) &&
        (!shape.may_start_ordinary_names || std::ranges::any_of(start, looks_random))) {
      return skip(text, shape.prefix.size(), is_part);
    }
  }
  return 0;
}

void mark_private_keys(std::string_view text, Mask& mask) {
  constexpr std::string_view kDashes = "-----";
  constexpr size_t kLongestLabel = 48;
  for (size_t at = 0; (at = text.find("-----BEGIN ", at)) != kNowhere;) {
    if (text.substr(at, kLongestLabel).find("PRIVATE KEY") == kNowhere) {
      ++at;
      continue;
    }
    const size_t last_line = std::min(text.find("-----END ", at), text.size());
    const size_t dashes = text.find(kDashes, last_line + kDashes.size());
    const size_t end = dashes == kNowhere ? text.size() : dashes + kDashes.size();
    mask.mark(at, end);
    at = end;
  }
}

}  // namespace

void mark_known_tokens(std::string_view text, Mask& mask) {
  for (size_t at = 0; at < text.size();) {
    const size_t size = is_alpha(text[at]) ? token_size(text.substr(at)) : 0;
    mask.mark(at, at + size);
    at = std::max(at + 1, skip(text, at + size, is_alnum));
  }
  mark_private_keys(text, mask);
}

}  // namespace footfall::credentials
