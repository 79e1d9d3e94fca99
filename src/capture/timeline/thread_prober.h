// Looks at the program's threads from outside while it runs. It follows their switch records as
// they are drained, and copies the system call and the stack of each thread that is still blocked
// at the next look. So every long wait gets a stack, and a brief one does by chance. It also reads
// the command of each new process.
#pragma once

#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "capture/timeline/snapshot.h"
#include "capture/timeline/thread_files.h"
#include "formats/perf/header.h"
#include "formats/perf/system_call_names.h"

namespace footfall {

// The registers that /proc tells, as a mask of perf's numbers: x86-64's rdi, rsp and rip, or
// arm64's sp and pc. vfork() keeps its return address in rdi.
#if defined(__x86_64__)
constexpr uint64_t kProbedRegisters = 1 << 5 | 1 << 7 | 1 << 8;
#else
constexpr uint64_t kProbedRegisters = uint64_t{3} << 31;
#endif

class ThreadProber {
 public:
  struct Options {
    bool counts_transfers = false;  // There are no events for system calls.
    bool shows_credentials = false;
  };

  ThreadProber(const perf::Header& switches, Options options);

  // Takes whole records of one CPU. The CPUs may come in any order.
  void follow(std::string_view records);
  // The kernel has copied the stacks of these waits, so they need no probe.
  void note_stacks(std::span<const Snapshot> blocks);
  void probe(std::vector<Snapshot>& out);

  // Whether threads have lately been blocking, so that the next look should come soon.
  bool is_busy(int64_t now) const;

 private:
  struct Thread {
    uint32_t pid = 0;
    int64_t switched_in = 0;
    int64_t blocked = 0;
    int64_t copied = 0;  // when its stack was last copied
    bool is_queued = false;
    Transfers transfers;
  };

  void probe_waits(std::vector<Snapshot>& out);
  void probe_wait(uint32_t tid, const Thread& thread, std::vector<Snapshot>& out);
  void read_commands(int64_t now, std::vector<Snapshot>& out);
  void count_transfers(int64_t now, std::vector<Snapshot>& out);

  perf::Event switches_;
  Options options_;
  perf::SystemCallNames names_;
  perf::SystemCallNames x86_names_{"i386"};
  std::unordered_map<uint32_t, Thread> threads_;
  std::deque<uint32_t> blocked_;  // threads that may need a probe
  std::vector<uint32_t> ended_;
  std::unordered_map<uint32_t, int64_t> commands_due_;  // by process
  int64_t last_block_ = 0;
  int64_t counted_at_ = 0;
};

}  // namespace footfall
