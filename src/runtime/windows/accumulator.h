// Works out spans from a stream of kernel events. It knows nothing of Windows, so that it can be
// tested anywhere.
//
// User code cannot read the counters, but context switches and system calls can carry a snapshot of
// their CPU's. Counters belong to a CPU, so each difference between two of its snapshots is
// credited to the thread that it ran in between; snapshots of different CPUs are never compared.
// Writing a marker is a system call, so a span runs from the exit after its begin marker to the
// entry before its end marker.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

namespace footfall::runtime {

class CounterAccumulator {
 public:
  static constexpr size_t kMaxCounters = 16;

  // Where and when something happened. Each CPU's come in order, and so do each thread's.
  struct Stamp {
    uint32_t cpu = 0;
    uint64_t time = 0;
    std::span<const uint64_t> counters{};  // empty if the event lacks them
  };

  struct Totals {
    uint64_t time = 0;
    uint64_t switches = 0;
    std::array<uint64_t, kMaxCounters> counts{};
  };

  struct Outcome {
    bool is_whole = false;  // if not, events were lost, and the totals mean nothing
    Totals totals;
  };

  // It keeps the outcomes of `room` spans, by their numbers, which start from 1.
  CounterAccumulator(size_t counters, size_t room) : counters_(counters), outcomes_(room) {}

  void context_switch(const Stamp& stamp, uint32_t old_thread, uint32_t new_thread);
  void call_entry(const Stamp& stamp);
  void call_exit(const Stamp& stamp);
  void begin(uint32_t cpu, uint32_t thread, uint64_t span);
  void end(uint32_t cpu, uint32_t thread, uint64_t span);
  // Nothing that came before can be joined to what follows.
  void lose_events();

  // Nothing until its end has come. One that has had to make room is not whole.
  std::optional<Outcome> outcome(uint64_t span) const;

 private:
  static constexpr uint32_t kUnknownThread = UINT32_MAX;

  struct Point {
    Totals totals;
    uint64_t gaps = 0;  // how often the thread's totals have missed something
  };

  struct Thread {
    Point now;
    std::optional<Point> at_entry;  // of the system call that it is in
    std::vector<uint64_t> starting;
    std::unordered_map<uint64_t, Point> open;
  };

  struct Cpu {
    uint32_t thread = kUnknownThread;
    bool has_snapshot = false;
    std::array<uint64_t, kMaxCounters> snapshot{};
  };

  struct Kept {
    uint64_t span = 0;
    Outcome outcome;
  };

  Cpu& cpu_at(uint32_t cpu);
  // Says which thread the CPU is running, which the accumulator may have had wrong.
  void identify(Cpu& cpu, uint32_t thread);
  // Returns the running thread, if it has spans.
  Thread* credit(const Stamp& stamp);
  Thread* find(uint32_t thread);

  size_t counters_;
  std::vector<Cpu> cpus_;
  std::unordered_map<uint32_t, Thread> threads_;  // only those with a span that has not ended
  std::vector<Kept> outcomes_;
};

}  // namespace footfall::runtime
