#pragma once

#include <chrono>
#include <string_view>

namespace footfall {

// Prints "footfall: <text>" on standard error, with anything unprintable escaped.
void say(std::string_view text);

// One line on standard error that is rewritten as work goes on. It shows only on a terminal, and
// only once the work has taken a second.
class Progress {
 public:
  explicit Progress(bool wanted);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  // Whether it is time to call show().
  bool due() const { return enabled_ && Clock::now() >= next_; }
  void show(std::string_view text);
  void clear();
  bool is_shown() const { return visible_; }

 private:
  using Clock = std::chrono::steady_clock;

  bool enabled_;
  bool visible_ = false;
  Clock::time_point next_ = Clock::now() + std::chrono::seconds(1);
};

}  // namespace footfall
