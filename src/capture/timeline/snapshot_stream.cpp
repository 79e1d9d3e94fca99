#include "capture/timeline/snapshot_stream.h"

#include <linux/perf_event.h>

#include <algorithm>

#include "capture/timeline/thread_prober.h"

namespace footfall {

namespace {

perf::Header header_for_stacks(const perf::Header& switches, const perf::Event* sampled) {
  perf::Header header;
  header.architecture = switches.architecture;
  perf::Event probed;
  probed.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  probed.user_registers = kProbedRegisters;
  header.add_event(probed);
  if (sampled != nullptr) header.add_event(*sampled);
  return header;
}

}  // namespace

SnapshotStream::SnapshotStream(StreamMerger& merger, const perf::Header& switches,
                               const perf::Event* sampled, perf::Tracepoints* tracepoints,
                               const BinaryPlaces& places, Losses& losses)
    : merger_(merger),
      switches_(switches.events()[0]),
      tracepoints_(tracepoints),
      header_(header_for_stacks(switches, sampled)),
      code_(header_, true, places, catalog_, losses) {}

void SnapshotStream::append(std::vector<Snapshot>& snapshots) {
  std::ranges::stable_sort(snapshots, {}, &Snapshot::time);
  for (Snapshot& snapshot : snapshots) {
    const auto place = std::ranges::upper_bound(waiting_, snapshot.time, {}, &Snapshot::time);
    waiting_.insert(place, std::move(snapshot));
  }
  snapshots.clear();
}

void SnapshotStream::follow(std::string_view record) {
  perf::Fields fields(record, false);
  const perf::RecordHeader header(fields);
  const perf::Stamp stamp = perf::parse_stamp(fields, switches_);
  if (header.type == PERF_RECORD_EXIT) {
    threads_.erase(stamp.tid);
    if (stamp.tid == stamp.pid) code_.exit(stamp.pid);
    return;
  }
  Thread& thread = threads_[stamp.tid];
  const bool is_switch = header.type == PERF_RECORD_SWITCH;
  if (is_switch) thread.last_switch = static_cast<int64_t>(stamp.time);
  if (!is_switch || (header.misc & PERF_RECORD_MISC_SWITCH_OUT) == 0) {
    if (const auto running = merger_.thread_on(stamp.cpu)) thread.id = running->tid;
  }
  if (header.type == PERF_RECORD_MMAP2) {
    if (const auto mapping = perf::parse_mapping(fields, header)) code_.map(*mapping);
  } else if (header.type == PERF_RECORD_FORK) {
    code_.fork(fields.u32(), stamp.pid);
  } else if (header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
    code_.exec(stamp.pid);
  }
}

int64_t SnapshotStream::next_time() { return waiting_.empty() ? kNever : waiting_.front().time; }

void SnapshotStream::deliver_until(int64_t /*time*/) {
  if (TimelineEvent event{.time_ns = next_time()}; describe(waiting_.front(), event))
    merger_.pass_on(event);
  waiting_.pop_front();
}

std::string_view SnapshotStream::stack_of(const Snapshot& snapshot) {
  perf::SampleRecord record;
  record.event = snapshot.kind == Snapshot::Kind::kProbe ? 0 : 1;
  record.mode = perf::Mode::kKernel;
  record.pid = snapshot.pid;
  record.has_short_registers = snapshot.has_short_registers;
  record.registers = {snapshot.registers, false};
  record.stack = snapshot.stack;
  builder_.build(record, stack_);
  if (stack_.locations.empty()) return {};
  return texts_.of(catalog_.intern_stack(stack_.locations, stack_.end != Unwound::kOutermost));
}

// Returns false if the snapshot says nothing.
bool SnapshotStream::describe(const Snapshot& snapshot, TimelineEvent& event) {
  using enum TimelineEvent::Kind;
  const auto found = threads_.find(snapshot.tid);
  if (found == threads_.end()) return false;
  if (found->second.id == 0 && snapshot.kind != Snapshot::Kind::kTracepoint) return false;
  event.subject = found->second.id;
  switch (snapshot.kind) {
    case Snapshot::Kind::kTracepoint: {
      TimelineEvent traced;
      tracepoints_->decode(snapshot.text, "", traced);
      if (traced.kind == kSwitch && traced.state != TimelineEvent::State::kBlocked) return false;
      event.kind = traced.kind == kSwitch ? kWaitStack : kWakerStack;
      event.subject = traced.subject;
      if (event.kind == kWakerStack) event.tid = traced.tid;
      event.text = stack_of(snapshot);
      return !event.text.empty();
    }
    case Snapshot::Kind::kProbe:
      if (found->second.last_switch != snapshot.blocked_since) return false;
      event.kind = kWaitStack;
      event.text = stack_of(snapshot);
      event.detail = snapshot.text;
      event.address = snapshot.mutex;
      if (const auto holder = threads_.find(snapshot.holder); holder != threads_.end())
        event.next = holder->second.id;
      return true;
    case Snapshot::Kind::kCommand:
    case Snapshot::Kind::kTransfers:
      event.kind = snapshot.kind == Snapshot::Kind::kCommand ? kCommand : kTransfers;
      event.text = snapshot.text;
      event.address = snapshot.calls;
      event.bytes = snapshot.bytes;
      return true;
  }
  return false;
}

}  // namespace footfall
