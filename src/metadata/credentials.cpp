#include "metadata/credentials.h"

#include <utility>

#include "metadata/credentials/search.h"
#include "metadata/credentials/secrecy.h"

namespace footfall {

namespace {

// Hiding a quote or a space can change how the rest of a text reads, so hiding is repeated until it
// changes nothing. A text that still changes after this many rounds is hidden whole.
constexpr int kMaxHidingRounds = 5;

}  // namespace

bool names_credential(std::string_view name) {
  return credentials::secrecy_of(name) != credentials::Secrecy::kNone;
}

std::string hide_credentials(std::string_view name, std::string_view value) {
  std::string text(value);
  for (int round = 0; round < kMaxHidingRounds; ++round) {
    std::string shown = credentials::find_in_value(name, text).apply(text);
    if (shown == text) return shown;
    text = std::move(shown);
  }
  return std::string(kHidden);
}

std::vector<std::string> hide_credentials(std::vector<std::string> command) {
  for (int round = 0; round < kMaxHidingRounds; ++round) {
    std::vector<credentials::Argument> arguments;
    arguments.reserve(command.size());
    for (const std::string& word : command) arguments.push_back({word});
    credentials::mark_command(arguments);

    std::vector<std::string> shown;
    shown.reserve(command.size());
    for (const auto& [text, mask] : arguments) shown.push_back(mask.apply(text));
    if (shown == command) return shown;
    command = std::move(shown);
  }
  command.assign(command.size(), std::string(kHidden));
  return command;
}

}  // namespace footfall
