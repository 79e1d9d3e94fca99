// Opens the events that sample a program, on every CPU, and hands over their rings' records.
#pragma once

#include <sys/types.h>

#include <memory>

#include "formats/perf/sample_decoder.h"

namespace footfall {

// The registers that a sample needs for its stack to be unwound, as a mask of perf's numbers.
#if defined(__x86_64__)
constexpr uint64_t kUnwindingRegisters = 0xff01ff;  // the general ones, and the program counter
#elif defined(__aarch64__)
constexpr uint64_t kUnwindingRegisters = 0x1ffffffff;
#else
constexpr uint64_t kUnwindingRegisters = 0;
#endif

struct SamplingOptions {
  static constexpr uint64_t kUsualFrequency = 1000;
  static constexpr uint64_t kMostStackBytes = 63 << 10;

  std::string event = "cpu-clock";
  std::optional<uint64_t> period;
  std::optional<uint64_t> frequency;
  std::vector<std::string> counters;
  std::optional<uint64_t> stack_bytes;
  // Without it, the next program that this thread starts is sampled, from its exec on.
  std::optional<pid_t> attach;
};

class Sampler {
 public:
  // Throws an Error that says what can be used instead.
  explicit Sampler(SamplingOptions options);
  ~Sampler();

  const perf::Header& header() const;
  LiveEvents live_events() const;
  // Whether only user mode is sampled for want of privileges, and not because that was asked for.
  bool is_denied_kernel_mode() const;

  // Returns when a ring is filling, one of `others` is readable, or the time has passed.
  void wait(std::span<const int> others, int milliseconds);
  // Appends whole records.
  void drain(std::string& out);

  struct Totals {
    uint64_t lost = 0;             // records that the kernel has had no room for
    std::vector<uint64_t> counts;  // of the trigger, and then of each counter; none if unknown
  };
  Totals stop(Losses& losses);

 private:
  class Events;
  std::unique_ptr<Events> events_;
};

}  // namespace footfall
