// An Intel PT trace and all that is needed to decode it, whichever files it came from.
#pragma once

#include <deque>
#include <map>

#include "formats/pt/stream.h"
#include "model/flow_choice.h"
#include "model/image.h"
#include "model/samples.h"

namespace footfall::pt {

struct Processor {
  uint32_t family = 0;  // 0 if it is unknown
  uint32_t model = 0;
  uint32_t stepping = 0;
  uint32_t nominal_ratio = 0;  // the time stamp counter's rate, in 100 MHz
  // The ratio of the time stamp counter's rate to the crystal clock's.
  uint32_t ticks_numerator = 0;
  uint32_t ticks_denominator = 0;
  std::optional<uint32_t> mtc_period;  // 2 to this power crystal ticks lie between MTC packets
};

// Converts the time stamp counter to the sideband's nanoseconds.
struct Clock {
  FlowClock kind = FlowClock::kTicks;
  uint64_t multiplier = 1;
  uint64_t shift = 0;
  uint64_t zero = 0;
  uint64_t reference_ticks = 0;  // the whole counter at some moment of the recording, or 0
  bool matches_sideband = false;

  // Packets lack the counter's top byte. This returns the full value nearest to the reference.
  uint64_t whole_ticks(uint64_t ticks) const {
    constexpr uint64_t kLap = uint64_t{1} << 56;
    const uint64_t whole =
        reference_ticks / kLap * kLap + (reference_ticks != 0 ? ticks % kLap : ticks);
    if (whole > reference_ticks && whole - reference_ticks > kLap / 2 && reference_ticks >= kLap)
      return whole - kLap;
    return whole < reference_ticks && reference_ticks - whole > kLap / 2 ? whole + kLap : whole;
  }

  // The counter's value at a time of the sideband.
  uint64_t ticks_at(uint64_t time) const {
    return (static_cast<unsigned __int128>(time - zero) << shift % 64) / multiplier;
  }

  uint64_t time_of(uint64_t ticks) const {
    return zero +
           static_cast<uint64_t>(static_cast<unsigned __int128>(whole_ticks(ticks)) * multiplier >>
                                 shift % 64);
  }
};

struct CodeMapping {
  uint64_t start = 0;
  uint64_t bytes = 0;  // with 0, all of the file's code, of which `offset` lies at `start`
  uint64_t offset = 0;
  Binary binary;
  std::string symbols{};  // the file with the symbols, if it is a separate one
};

// A sideband event that changes a process's mappings or identity.
struct Change {
  enum class Kind : uint8_t { kMap, kExec, kName, kFork };

  Kind kind{};
  uint64_t time = 0;
  uint32_t pid = 0;
  uint32_t parent = 0;  // of kFork
  uint64_t cr3 = 0;     // if it is known
  std::string name{};
  CodeMapping mapping{};
};

// A context switch: a CPU runs this thread from this time on.
struct SwitchIn {
  uint64_t time = 0;
  uint32_t pid = 0;
  uint32_t tid = 0;
};

struct Trace {
  Trace() = default;
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  std::string name;
  PieceStore store;
  std::deque<Stream> streams;
  Processor processor;
  Clock clock;
  FlowChoice choice;  // the filters that have yet to be applied

  std::vector<Change> changes;                      // in the order of time
  std::vector<CodeMapping> shared_code;             // mapped in every process, like the kernel
  std::map<uint32_t, std::vector<SwitchIn>> turns;  // by CPU, in the order of time
  std::map<uint32_t, uint32_t> pids;                // by tid
  bool is_from_perf = false;                        // perf's records identify binaries
  bool is_of_running_kernel = false;
  bool gives_ticks = false;  // report ticks instead of the clock's times
};

}  // namespace footfall::pt
