#include "capture/timeline/thread_prober.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "capture/timeline/kernel_tracer.h"
#include "formats/perf/running_process.h"
#include "metadata/credentials.h"
#include "model/event_fields.h"

namespace footfall {

namespace {

constexpr int64_t kMillisecond = 1'000'000;
constexpr size_t kProbedStackBytes = 64 << 10;
constexpr size_t kMostProbesAtOnce = 64;
constexpr size_t kMostCommandBytes = 16 << 10;
// A process that does not exec, such as a server's worker, has by then given itself its title.
constexpr int64_t kTitleDelay = 50 * kMillisecond;
constexpr int64_t kTransferPeriod = 10 * kMillisecond;
constexpr uint64_t kLeastTransfers = 100;
constexpr size_t kMutexOwnerOffset = 8;  // in glibc's pthread_mutex_t

// A 32-bit program makes its calls through the vDSO, which lies just below 4 GiB.
bool is_32_bit(const BlockedCall& call) {
  return call.stack_pointer <= UINT32_MAX && call.program_counter >> 31 == 1;
}

}  // namespace

ThreadProber::ThreadProber(const perf::Header& switches, Options options)
    : switches_(switches.events()[0]), options_(options), names_(switches.architecture) {}

void ThreadProber::follow(std::string_view records) {
  while (!records.empty()) {
    perf::Fields start(records, false);
    const perf::RecordHeader header(start);
    perf::Fields fields(records.substr(0, header.size).substr(perf::RecordHeader::kBytes), false);
    records.remove_prefix(header.size);
    const perf::Stamp stamp = perf::parse_stamp(fields, switches_);
    const auto time = static_cast<int64_t>(stamp.time);
    const bool is_exec =
        header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0;
    if (is_exec) commands_due_[stamp.pid] = 0;
    if (header.type == PERF_RECORD_EXIT) ended_.push_back(stamp.tid);
    if (header.type == PERF_RECORD_FORK) {
      if (const uint32_t child = fields.u32(); child != stamp.pid)
        commands_due_.try_emplace(child, time + kTitleDelay);
    }
    if (header.type != PERF_RECORD_SWITCH && !is_exec) continue;
    Thread& thread = threads_[stamp.tid];
    thread.pid = stamp.pid;
    if (is_exec || (header.misc & PERF_RECORD_MISC_SWITCH_OUT) == 0) {
      thread.switched_in = std::max(thread.switched_in, time);
    } else if ((header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) == 0) {
      thread.blocked = std::max(thread.blocked, time);
      last_block_ = std::max(last_block_, time);
      if (!std::exchange(thread.is_queued, true)) blocked_.push_back(stamp.tid);
    }
  }
}

void ThreadProber::note_stacks(std::span<const Snapshot> blocks) {
  for (const Snapshot& block : blocks) {
    if (const auto found = threads_.find(block.tid); found != threads_.end())
      found->second.copied = std::max(found->second.copied, block.time);
  }
}

bool ThreadProber::is_busy(int64_t now) const { return now - last_block_ < 20 * kMillisecond; }

void ThreadProber::probe(std::vector<Snapshot>& out) {
  for (const uint32_t tid : std::exchange(ended_, {})) {
    threads_.erase(tid);
    commands_due_.erase(tid);
  }
  const int64_t now = kernel_time();
  read_commands(now, out);
  probe_waits(out);
  if (options_.counts_transfers && now - counted_at_ > kTransferPeriod) count_transfers(now, out);
}

void ThreadProber::probe_waits(std::vector<Snapshot>& out) {
  for (size_t probes = 0; !blocked_.empty() && probes < kMostProbesAtOnce; blocked_.pop_front()) {
    const auto found = threads_.find(blocked_.front());
    if (found == threads_.end()) continue;
    Thread& thread = found->second;
    thread.is_queued = false;
    if (thread.blocked < thread.switched_in || thread.copied > thread.switched_in) continue;
    probe_wait(found->first, thread, out);
    ++probes;
  }
}

void ThreadProber::probe_wait(uint32_t tid, const Thread& thread, std::vector<Snapshot>& out) {
  const std::optional<BlockedCall> call = blocked_call_of(thread.pid, tid);
  if (!call) return;
  Snapshot probe{.kind = Snapshot::Kind::kProbe,
                 .pid = thread.pid,
                 .tid = tid,
                 .has_short_registers = is_32_bit(*call),
                 .stack = memory_of(tid, call->stack_pointer, kProbedStackBytes),
                 .blocked_since = thread.blocked};
  if (call->number >= 0)
    probe.text = (probe.has_short_registers ? x86_names_ : names_).of(call->number);
  ByteWriter registers;
  if (std::popcount(kProbedRegisters) == 3) registers.fixed(call->arguments[0]);
  registers.fixed(call->stack_pointer);
  registers.fixed(call->program_counter);
  probe.registers = registers.take();
  if (probe.text == "futex" && waits_for_mutex(call->arguments[1], call->arguments[2])) {
    probe.mutex = call->arguments[0];
    const std::string owner = memory_of(tid, probe.mutex + kMutexOwnerOffset, sizeof(uint32_t));
    // In another kind of mutex that word is something else, and so no thread of this process.
    const auto holder = owner.size() == sizeof(uint32_t)
                            ? threads_.find(ByteReader(owner).fixed<uint32_t>())
                            : threads_.end();
    if (holder != threads_.end() && holder->second.pid == thread.pid) probe.holder = holder->first;
  }
  probe.time = kernel_time();
  out.push_back(std::move(probe));
}

// The kernel tells of an exec a little before the new arguments can be read.
void ThreadProber::read_commands(int64_t now, std::vector<Snapshot>& out) {
  std::erase_if(commands_due_, [&](const auto& entry) {
    const auto [pid, due] = entry;
    if (due > now) return false;
    std::vector<std::string> words = command_of(static_cast<pid_t>(pid));
    if (words.empty()) return !threads_.contains(pid);
    if (!options_.shows_credentials) words = hide_credentials(std::move(words));
    while (words.size() > 1 && words.back().empty()) words.pop_back();  // the padding of a title
    Snapshot command{.kind = Snapshot::Kind::kCommand, .time = now, .pid = pid, .tid = pid};
    for (const std::string& word : words) {
      if (&word != words.data()) command.text += kWordSeparator;
      const bool fits = command.text.size() + word.size() <= kMostCommandBytes;
      command.text += fits ? word : "...";
      if (!fits) break;
    }
    out.push_back(std::move(command));
    return true;
  });
}

// Only threads that have not blocked for a while are read. Those that block between their calls
// are mostly answering requests, which a buffer would not help.
void ThreadProber::count_transfers(int64_t now, std::vector<Snapshot>& out) {
  for (auto& [tid, thread] : threads_) {
    if (thread.blocked > thread.switched_in || thread.blocked > now - kMillisecond) continue;
    const std::optional<Transfers> latest = transfers_of(thread.pid, tid);
    if (!latest) continue;
    const Transfers before = std::exchange(thread.transfers, *latest);
    for (size_t i = 0; i < latest->calls.size(); ++i) {
      if (latest->calls[i] < before.calls[i] + kLeastTransfers) continue;
      out.push_back({.kind = Snapshot::Kind::kTransfers,
                     .time = now,
                     .pid = thread.pid,
                     .tid = tid,
                     .text = i == 0 ? "read" : "write",
                     .calls = latest->calls[i] - before.calls[i],
                     .bytes = latest->bytes[i] - before.bytes[i]});
    }
  }
  counted_at_ = now;
}

}  // namespace footfall
