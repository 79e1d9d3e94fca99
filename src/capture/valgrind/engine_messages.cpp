#include "capture/valgrind/engine_messages.h"

#include <algorithm>
#include <array>
#include <utility>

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

bool tells_of_failure(std::string_view line) {
  constexpr std::array<std::string_view, 8> kSigns = {
      "Assertion", "impossible", "out of memory", "Fatal",
      "FATAL",     "fatal",      "EXEC FAILED",   "nsupported clone"};
  return std::ranges::any_of(kSigns, [&](auto sign) { return contains(line, sign); });
}

}  // namespace

void EngineMessages::add(std::string_view piece) {
  constexpr size_t kMostLineBytes = 4096;
  for (const char letter : piece) {
    if (letter == '\n') {
      read_line(content_of(line_));
      line_.clear();
    } else if (line_.size() < kMostLineBytes) {
      line_ += letter;
    }
  }
}

void EngineMessages::read_line(std::string_view content) {
  constexpr std::string_view kSyscall = "WARNING: unhandled amd64-linux syscall: ";
  if (content.starts_with(FF_MAPPING_REFUSED)) {
    warnings_.add("address-space",
                  "the program could not map " +
                      std::string(content.substr(sizeof FF_MAPPING_REFUSED - 1)) +
                      " GiB; under the recorder one mapping can have at most about 60 GiB");
  } else if (content.starts_with(kSyscall)) {
    warnings_.add("unsupported-syscall", "the recorder does not know system call " +
                                             std::string(content.substr(kSyscall.size())) +
                                             ", so the program got ENOSYS from it");
  } else if (contains(content, "--max-threads")) {
    failure_ = "it runs at most 1,024 threads at once";
  } else if (!failure_ && tells_of_failure(content)) {
    failure_ = content;
    failure_goes_on_ = true;
  } else if (std::exchange(failure_goes_on_, false) && failure_ && !content.empty()) {
    *failure_ += " " + std::string(content);
  }
}

}  // namespace footfall
