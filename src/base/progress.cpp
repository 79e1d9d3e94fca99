#include "base/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include "base/text.h"

namespace footfall {

void say(std::string_view text) {
  std::fputs(("footfall: " + printable(text) + "\n").c_str(), stderr);
}

namespace {
constexpr std::chrono::milliseconds kInterval(200);
}

Progress::Progress(bool wanted) : enabled_(wanted && ::isatty(STDERR_FILENO) == 1) {}

void Progress::show(std::string_view text) {
  next_ = Clock::now() + kInterval;
  if (::tcgetpgrp(STDERR_FILENO) != ::getpgrp()) return;  // a background job
  // The cursor goes back to where it was, so the program's own output starts in its usual place.
  std::fputs(fmt::format("\0337\033[Kfootfall: {}\0338", text).c_str(), stderr);
  visible_ = true;
}

void Progress::clear() {
  next_ = std::max(next_, Clock::now() + kInterval);
  if (visible_) std::fputs("\033[K", stderr);
  visible_ = false;
}

}  // namespace footfall
