// What every engine decides about the end of a run.
#pragma once

#include <chrono>

#include "capture/engine/capture.h"

namespace footfall {

// The name of an image's program, without its folder.
std::string name_of(const ImageInfo& image);

// Descendants that outlive the program are followed while they work. A daemon that only waits would
// keep footfall for ever.
class LeftoverWatch {
 public:
  LeftoverWatch(const Program& program, const CaptureOptions& options)
      : program_(program), options_(options) {}

  // `activity` is a number that changes while they work. `leftover` is one of them, or null.
  bool should_give_up(uint64_t activity, const ImageInfo* leftover);

 private:
  using Clock = std::chrono::steady_clock;

  const Program& program_;
  const CaptureOptions& options_;
  uint64_t last_activity_ = 0;
  bool has_notified_ = false;
  Clock::time_point last_active_at_ = Clock::now();
  Clock::time_point program_seen_at_ = Clock::now();
};

// Notes that `signal` ended a descendant of the program, if that is a crash.
void note_if_crashed(const ImageInfo& image, int signal, const Program& program,
                     CaptureResult& result);

void note_left_running(const ImageInfo& image, Losses& losses);

// Sets the exit status, and notes an interruption.
void conclude(const Program& program, bool stopped_at_limit, CaptureResult& result, Losses& losses);

}  // namespace footfall
