#include "capture/valgrind/engine_messages.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "capture/valgrind/protocol.h"

namespace footfall {

namespace {

// Without the "==1234== " that starts it.
std::string_view content_of(std::string_view line) {
  if (line.starts_with("==") || line.starts_with("--")) {
    line.remove_prefix(std::min(line.find(' '), line.size()));
  }
  return trim(line);
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

}  // namespace

void note_engine_warnings(std::string_view messages, Losses& losses) {
  constexpr std::string_view kSyscall = "WARNING: unhandled amd64-linux syscall: ";
  for (const std::string_view line : split(messages, '\n')) {
    const std::string_view content = content_of(line);
    if (content.starts_with(FF_MAPPING_REFUSED)) {
      losses.add("address-space",
                 "the program could not map " +
                     std::string(content.substr(sizeof FF_MAPPING_REFUSED - 1)) +
                     " GiB; under the recorder one mapping can have at most about 60 GiB");
    }
    if (!content.starts_with(kSyscall)) continue;
    losses.add("unsupported-syscall", "the recorder does not know system call " +
                                          std::string(content.substr(kSyscall.size())) +
                                          ", so the program got ENOSYS from it");
  }
}

std::optional<std::string> engine_failure(std::string_view messages) {
  if (contains(messages, "--max-threads")) return "it runs at most 1,024 threads at once";
  constexpr std::array<std::string_view, 8> kSigns = {
      "Assertion", "impossible", "out of memory", "Fatal",
      "FATAL",     "fatal",      "EXEC FAILED",   "nsupported clone"};
  const std::vector<std::string_view> lines = split(messages, '\n');
  for (size_t i = 0; i < lines.size(); ++i) {
    if (std::ranges::none_of(kSigns, [&](auto sign) { return contains(lines[i], sign); })) continue;
    std::string cause(content_of(lines[i]));
    if (i + 1 < lines.size()) cause += " " + std::string(content_of(lines[i + 1]));
    return std::string(trim(cause));
  }
  return std::nullopt;
}

}  // namespace footfall
