#include "capture/timeline/stack_sampler.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <utility>

#include "base/error.h"
#include "capture/perf/sampler.h"

namespace footfall {

namespace {

constexpr size_t kAllStackRingsBytes = 128 << 20;
constexpr size_t kMostStackRingBytes = 16 << 20;
constexpr size_t kLeastStackRingBytes = 1 << 20;
constexpr uint32_t kCopiedStackBytes = 32 << 10;
// A copy takes the program a few microseconds, so this rate costs it a few percent of one core.
constexpr double kMostStacksPerSecond = 10'000;
constexpr double kMostStacksAtOnce = 1000;

uint16_t tracepoint_id(const TracefsInstance& tracefs, const std::string& name) {
  return std::atoi(tracefs.read("events/sched/" + name + "/id").c_str());
}

perf_event_attr stack_attributes(uint16_t tracepoint) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = PERF_TYPE_TRACEPOINT;
  attributes.config = tracepoint;
  attributes.sample_period = 1;
  attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW |
                           PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attributes.sample_regs_user = kUnwindingRegisters;
  attributes.sample_stack_user = kCopiedStackBytes;
  attributes.disabled = attributes.enable_on_exec = attributes.inherit = 1;
  attributes.use_clockid = attributes.watermark = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  attributes.wakeup_watermark = UINT32_MAX;  // footfall drains by the clock
  return attributes;
}

Descriptor open_stack_event(uint16_t tracepoint, int cpu, const char* filter) {
  const perf_event_attr attributes = stack_attributes(tracepoint);
  Descriptor file(static_cast<int>(
      ::syscall(SYS_perf_event_open, &attributes, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
  if (!file) throw_errno("cannot sample the scheduler's tracepoints");
  // The filter only saves work, so a kernel that refuses it does no harm.
  ::ioctl(file.get(), PERF_EVENT_IOC_SET_FILTER, filter);
  return file;
}

}  // namespace

StackSampler::StackSampler(const TracefsInstance& tracefs)
    : switch_id_(tracepoint_id(tracefs, "sched_switch")) {
  const uint16_t waking_id = tracepoint_id(tracefs, "sched_waking");
  const std::vector<int> cpus = online_cpus();
  const size_t ring_bytes = std::clamp(std::bit_floor(kAllStackRingsBytes / cpus.size()),
                                       kLeastStackRingBytes, kMostStackRingBytes);
  for (const int cpu : cpus) {
    // These keep the switches of threads that sleep, and the wake-ups outside interrupts.
    const int first =
        files_.emplace_back(open_stack_event(switch_id_, cpu, "prev_state & 3")).get();
    const int second =
        files_.emplace_back(open_stack_event(waking_id, cpu, "!(common_flags & 0x58)")).get();
    if (!*rings_.emplace_back(std::make_unique<Ring>(first, ring_bytes)) ||
        ::ioctl(second, PERF_EVENT_IOC_SET_OUTPUT, first) != 0)
      throw_errno("cannot lock memory for stacks");
  }
  const perf_event_attr attributes = stack_attributes(switch_id_);
  perf::Fields fields({reinterpret_cast<const char*>(&attributes), sizeof attributes}, false);
  event_ = perf::parse_attributes(fields);
}

void StackSampler::drain(int64_t now, std::vector<Snapshot>& blocks,
                         std::vector<Snapshot>& wakeups) {
  size_t samples = 0;
  perf::SampleRecord sample;
  for (const std::unique_ptr<Ring>& ring : rings_) {
    // Most of a record is room that the stack did not fill, which is never touched.
    ring->take_each([&](std::string_view record) {
      perf::Fields fields(record, false);
      const perf::RecordHeader header(fields);
      if (header.type != PERF_RECORD_SAMPLE) return;
      perf::parse_sample(fields, header.misc, event_, sample);
      ++samples;
      (perf::Fields(sample.raw, false).u16() == switch_id_ ? blocks : wakeups)
          .push_back({.kind = Snapshot::Kind::kTracepoint,
                      .time = static_cast<int64_t>(sample.time),
                      .pid = sample.pid,
                      .tid = sample.tid,
                      .text = std::string(sample.raw),
                      .has_short_registers = sample.has_short_registers,
                      .registers = std::string(sample.registers.bytes()),
                      .stack = std::string(sample.stack)});
    });
  }
  keep_to_rate(now, samples);
}

void StackSampler::keep_to_rate(int64_t now, size_t samples) {
  const double seconds = 1e-9 * static_cast<double>(now - std::exchange(drained_at_, now));
  allowance_ = std::min(allowance_ + seconds * kMostStacksPerSecond, kMostStacksAtOnce) -
               static_cast<double>(samples);
  if (std::exchange(is_paused_, allowance_ < 0) == (allowance_ < 0)) return;
  for (const std::unique_ptr<Ring>& ring : rings_)
    ::ioctl(ring->fd(), PERF_EVENT_IOC_PAUSE_OUTPUT, is_paused_ ? 1 : 0);
}

}  // namespace footfall
