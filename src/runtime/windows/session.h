// The process's one real-time session of Event Tracing for Windows, and the thread that reads it.
#pragma once

#include <windows.h>

#include <evntcons.h>
#include <evntrace.h>

#include <atomic>
#include <optional>
#include <vector>

#include "runtime/text.h"
#include "runtime/windows/accumulator.h"

namespace footfall::runtime {

class Session {
 public:
  // With counters from these profile sources. If it fails, problem() says why.
  explicit Session(std::vector<ULONG> sources);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  // It can also fail later, if its events can no longer be read.
  const Note& problem() const { return has_stopped_reading_ ? reading_problem_ : problem_; }
  // If the session runs but its counters were refused, sources() is empty and this says why.
  const Note& counter_problem() const { return counter_problem_; }
  const std::vector<ULONG>& sources() const { return sources_; }

  // Each is one system call, and false if the marker was lost.
  bool begin(uint64_t span) const;
  bool end(uint64_t span) const;

  // With its time in nanoseconds. Nothing if it has not come after some seconds.
  std::optional<CounterAccumulator::Outcome> wait_for(uint64_t span, uint64_t latest_span);

  // A session outlives its process. This is safe while the process is ending.
  static void stop_ours();

 private:
  bool start();
  bool register_provider();
  void attach_counters();
  void read_events();
  bool mark(UCHAR type, uint64_t span) const;
  void take(const EVENT_RECORD& record);

  Note problem_;
  Note counter_problem_;
  Note reading_problem_;  // the reading thread writes it, and then sets the flag
  std::atomic<bool> has_stopped_reading_ = false;
  std::vector<ULONG> sources_;
  TRACEHANDLE logger_ = 0;
  TRACEHANDLE registration_ = 0;
  std::atomic<TRACEHANDLE> marker_logger_ = 0;  // 0 unless the markers' provider is enabled
  TRACEHANDLE consumer_ = INVALID_PROCESSTRACE_HANDLE;
  HANDLE reader_ = nullptr;
  SRWLOCK lock_ = SRWLOCK_INIT;  // guards the rest
  CONDITION_VARIABLE span_ended_ = CONDITION_VARIABLE_INIT;
  std::optional<CounterAccumulator> accumulator_;
  ULONG known_losses_ = 0;
  uint64_t doubted_spans_ = 0;  // those up to this number began before a loss was noticed
};

// Holds a lock for a scope.
class Locked {
 public:
  explicit Locked(SRWLOCK& lock) : lock_(lock) { AcquireSRWLockExclusive(&lock_); }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() { ReleaseSRWLockExclusive(&lock_); }

 private:
  SRWLOCK& lock_;
};

}  // namespace footfall::runtime
