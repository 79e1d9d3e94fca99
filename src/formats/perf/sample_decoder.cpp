#include "formats/perf/sample_decoder.h"

#include <fmt/format.h>

#include "base/text.h"
#include "runtime/linux/event_spec.h"

namespace footfall {

namespace {

std::string unit_of(const perf::Event& event) {
  if (event.is_by_frequency && (event.sample_type & PERF_SAMPLE_PERIOD) == 0) return "samples";
  const auto is = [&](uint32_t type, uint32_t config) {
    return event.type == type && static_cast<uint32_t>(event.config) == config;
  };
  if (is(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK) ||
      is(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK))
    return "ns";
  return is(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES) ? "cycles" : "events";
}

}  // namespace

std::string SampleDecoder::name_of(size_t number) const {
  const perf::Event& event = header_.events()[number];
  const auto twins = std::count_if(header_.events().data(), &event, [&](const perf::Event& other) {
    return other.name == event.name &&
           (!event.name.empty() || (other.type == event.type && other.config == event.config));
  });
  const std::string suffix = twins > 0 ? fmt::format(" #{}", twins + 1) : "";
  if (!event.name.empty()) return event.name + suffix;
  for (const runtime::GenericEvent& generic : runtime::generic_events()) {
    if (generic.type == event.type && generic.config == event.config)
      return std::string(generic.name) + suffix;
  }
  return fmt::format("event {}:{:#x}", event.type, event.config) + suffix;
}

uint32_t SampleDecoder::event_id(size_t number,
                                 std::span<const perf::SampleRecord::Reading> readings) {
  event_ids_.resize(header_.events().size());
  std::optional<uint32_t>& id = event_ids_[number];
  if (id) return *id;
  const perf::Event& event = header_.events()[number];
  SampledEvent described{name_of(number), unit_of(event), {}, event.excludes_kernel};
  const size_t members = live_ ? header_.events().size() : readings.size();
  for (size_t i = 1; i < std::min(members, kMaxSampleCounters + 1); ++i) {
    const std::optional<size_t> member = live_ ? i : header_.event_with(readings[i].id);
    described.counters.push_back(member ? name_of(*member) : fmt::format("counter {}", i));
  }
  return id.emplace(catalog_.intern(described));
}

// Counter readings are cumulative, and are per thread if the event is inherited.
void SampleDecoder::read_counters(const perf::SampleRecord& record, Thread& thread,
                                  Sample& sample) {
  counters_.assign(catalog_.events()[sample.event].counters.size(), 0);
  sample.counters = counters_;
  if (sample.is_counters_only) counters_[record.event - 1] = std::exchange(sample.weight, 0);
  const perf::Event& event = header_.events()[record.event];
  auto& latest = event.is_inherited ? thread.readings : shared_readings_;
  for (size_t i = 1; i < record.readings.size() && i <= counters_.size(); ++i) {
    const auto [id, value] = record.readings[i];
    const uint64_t before =
        std::exchange(latest[id != 0 ? id : record.cpu * kMaxSampleCounters + i], value);
    counters_[i - 1] = value >= before ? value - before : value;
  }
}

void SampleDecoder::sample(const perf::SampleRecord& record) {
  // Events enter the catalog in the file's order, which decides which one is shown first.
  if (!live_ && (record.event >= event_ids_.size() || !event_ids_[record.event])) {
    for (size_t i = 0; i < record.event; ++i) {
      const perf::Event& event = header_.events()[i];
      const bool is_dummy = event.type == PERF_TYPE_SOFTWARE && event.config == PERF_COUNT_SW_DUMMY;
      if (!is_dummy && (event.sample_type & PERF_SAMPLE_READ) == 0) event_id(i, {});
    }
  }
  latest_stack_ = 0;
  Thread& thread = threads_[record.tid];
  if (live_ && live_->may_repeat_threads &&
      thread.chosen_ids.try_emplace({record.event, record.cpu}, record.id).first->second !=
          record.id)
    return;
  if (!thread.id || thread.pid != record.pid) {
    thread.pid = record.pid;
    const bool is_idle = record.tid == 0 && record.mode == perf::Mode::kKernel;
    thread.id = catalog_.intern(SampledThread{
        record.pid, record.tid, is_idle && thread.name.empty() ? "swapper" : thread.name});
  }
  const bool is_counters_only = live_ && live_->samples_counters && record.event > 0;
  Sample sample{event_id(is_counters_only ? 0 : record.event, record.readings),
                *thread.id,
                0,
                record.time,
                record.period,
                {},
                is_counters_only,
                record.cpu};
  sample.access = data_.access_of(record);
  read_counters(record, thread, sample);
  stacks_.build(record, stack_);
  if (stack_.cookie == 0) return emit(sample, stack_);
  waiting_.emplace(stack_.cookie, Waiting{sample, counters_, stack_});
}

std::string_view SampleDecoder::latest_stack(bool is_of_wait) {
  return (is_of_wait ? wait_texts_ : sample_texts_).of(latest_stack_);
}

void SampleDecoder::emit(Sample sample, const StackBuilder::Stack& stack) {
  stacks_beyond_copy_ += stack.end == Unwound::kBeyondCopy ? 1 : 0;
  lost_stacks_ += stack.end == Unwound::kLost ? 1 : 0;
  sample.stack = catalog_.intern_stack(stack.locations, stack.end != Unwound::kOutermost);
  latest_stack_ = sample.stack;
  sink_.add(sample);
  sum_.time_ns = sample.time_ns;
  sum_.weight += sample.weight;
  for (size_t i = 0; i < sample.counters.size(); ++i) counter_sums_[i] += sample.counters[i];
}

// Accounts for counts that no sample covers: after a thread's last one, or in unsampled threads.
void SampleDecoder::add_unsampled(std::span<const uint64_t> totals) {
  constexpr uint64_t kLeastPeriods = 20;
  const std::string name(kNotSampled);
  Sample rest{event_id(0, {}), 0, 0, sum_.time_ns, 0, {}, true};
  const SampledEvent event = catalog_.events()[rest.event];
  counters_.assign(event.counters.size(), 0);
  for (size_t i = 0; i < counters_.size(); ++i)
    counters_[i] = totals[i + 1] - std::min(totals[i + 1], counter_sums_[i]);
  if (std::ranges::count(counters_, 0) < std::ssize(counters_)) {
    const Location nowhere{.frames = {Place{catalog_.names().intern(Function{name, "", ""}), {}}}};
    rest.thread = catalog_.intern(SampledThread{0, 0, name});
    rest.stack = catalog_.intern(StackNode{0, catalog_.intern(nowhere)});
    rest.counters = counters_;
    sink_.add(rest);
  }

  const perf::Event& trigger = header_.events()[0];
  const uint64_t period = !trigger.is_by_frequency ? trigger.period
                          : event.unit == "ns"     ? 1'000'000'000 / trigger.period
                                                   : totals[0] / 200;
  const uint64_t missed = totals[0] - std::min(totals[0], sum_.weight);
  if (missed <= totals[0] / 10 || missed / kLeastPeriods < period) return;
  const std::string share = percent(missed, totals[0]) + " of " + event.name;
  // A clock counts in both modes, even if it triggers samples in only one.
  if ((trigger.excludes_kernel || trigger.excludes_user) && event.unit == "ns") {
    catalog_.note(
        fmt::format("{} has no samples: it was in {}, or in threads too brief to be sampled.",
                    share, trigger.excludes_user ? "user mode" : "the kernel"));
  } else {
    losses_.add("unsampled", share + " has no samples, as when threads end within one period");
  }
}

void SampleDecoder::deferred_callchain(uint64_t cookie, perf::Words callchain) {
  while (auto node = waiting_.extract(cookie)) {
    Waiting& waiting = node.mapped();
    if (callchain.size() == 0) waiting.stack.end = Unwound::kLost;
    stacks_.add_callchain(callchain, perf::Mode::kUser, waiting.stack);
    waiting.sample.counters = waiting.counters;
    emit(waiting.sample, waiting.stack);
  }
}

void SampleDecoder::map(const perf::Mapping& mapping) {
  code_.map(mapping);
  data_.map(mapping, true);
}

void SampleDecoder::name(uint32_t pid, uint32_t tid, std::string_view name, bool is_exec) {
  Thread& thread = threads_[tid];
  thread.name = name;
  thread.id.reset();
  if (!is_exec) return;
  code_.exec(pid);
  data_.exec(pid);
}

void SampleDecoder::fork(uint32_t pid, uint32_t tid, uint32_t parent_pid, uint32_t parent_tid) {
  threads_[tid] = {threads_[parent_tid].name, {}, pid, {}, {}};
  code_.fork(pid, parent_pid);
  data_.fork(pid, parent_pid);
}

void SampleDecoder::exit(uint32_t pid, uint32_t tid) {
  if (pid == tid) code_.exit(pid);
}

void SampleDecoder::finish(std::span<const uint64_t> totals) {
  while (!waiting_.empty()) deferred_callchain(waiting_.begin()->first, {});
  code_.finish();
  if (!totals.empty()) add_unsampled(totals);
  // A profile with no samples must still name its event.
  if (std::ranges::none_of(event_ids_, &std::optional<uint32_t>::has_value)) event_id(0, {});
  if (stacks_beyond_copy_ > 0) {
    losses_.add("cut-stack",
                fmt::format("a stack was deeper than its copy, so its outer callers' totals are "
                            "short; record with {}",
                            live_ ? "--stack-bytes 63K" : "--call-graph dwarf,65528"),
                stacks_beyond_copy_);
  }
  if (lost_stacks_ > 0) {
    losses_.add("cut-stack",
                "a stack could not be followed past code without frame pointers or unwinding "
                "information, so its outer callers' totals are short",
                lost_stacks_);
  }
}

}  // namespace footfall
