#include "runtime/windows/accumulator.h"

#include <algorithm>

namespace footfall::runtime {

CounterAccumulator::Cpu& CounterAccumulator::cpu_at(uint32_t cpu) {
  if (cpu >= cpus_.size()) cpus_.resize(cpu + size_t{1});
  return cpus_[cpu];
}

CounterAccumulator::Thread* CounterAccumulator::find(uint32_t thread) {
  const auto found = threads_.find(thread);
  return found != threads_.end() ? &found->second : nullptr;
}

void CounterAccumulator::identify(Cpu& cpu, uint32_t thread) {
  if (cpu.thread == thread) return;
  // A switch is missing, so both have been credited wrongly.
  for (const uint32_t wronged : {cpu.thread, thread}) {
    if (Thread* known = find(wronged)) ++known->now.gaps;
  }
  cpu.thread = thread;
}

CounterAccumulator::Thread* CounterAccumulator::credit(const Stamp& stamp) {
  Cpu& cpu = cpu_at(stamp.cpu);
  Thread* const thread = find(cpu.thread);
  const bool has_snapshot = stamp.counters.size() == counters_;
  if (thread != nullptr) {
    Totals& totals = thread->now.totals;
    totals.time = stamp.time;
    bool is_whole = has_snapshot && cpu.has_snapshot;
    for (size_t i = 0; is_whole && i < counters_; ++i) {
      is_whole = stamp.counters[i] >= cpu.snapshot[i];  // or something has reset the counter
      totals.counts[i] += stamp.counters[i] - cpu.snapshot[i];
    }
    thread->now.gaps += is_whole ? 0 : 1;
  }
  cpu.has_snapshot = has_snapshot;
  if (has_snapshot) std::ranges::copy(stamp.counters, cpu.snapshot.begin());
  return thread;
}

void CounterAccumulator::context_switch(const Stamp& stamp, uint32_t old_thread,
                                        uint32_t new_thread) {
  identify(cpu_at(stamp.cpu), old_thread);
  if (Thread* thread = credit(stamp)) ++thread->now.totals.switches;
  cpu_at(stamp.cpu).thread = new_thread;
}

void CounterAccumulator::call_entry(const Stamp& stamp) {
  if (Thread* thread = credit(stamp)) thread->at_entry = thread->now;
}

void CounterAccumulator::call_exit(const Stamp& stamp) {
  Thread* const thread = credit(stamp);
  if (thread == nullptr) return;
  thread->at_entry.reset();
  for (const uint64_t span : thread->starting) thread->open[span] = thread->now;
  thread->starting.clear();
}

void CounterAccumulator::begin(uint32_t cpu, uint32_t thread, uint64_t span) {
  identify(cpu_at(cpu), thread);
  threads_[thread].starting.push_back(span);
}

void CounterAccumulator::end(uint32_t cpu, uint32_t thread, uint64_t span) {
  identify(cpu_at(cpu), thread);
  Outcome outcome;
  if (Thread* known = find(thread)) {
    const auto start = known->open.extract(span);
    if (start && known->at_entry && start.mapped().gaps == known->now.gaps) {
      const Totals& first = start.mapped().totals;
      const Totals& last = known->at_entry->totals;
      outcome = {true, {last.time - first.time, last.switches - first.switches}};
      for (size_t i = 0; i < counters_; ++i)
        outcome.totals.counts[i] = last.counts[i] - first.counts[i];
    }
    std::erase(known->starting, span);
    if (known->open.empty() && known->starting.empty()) threads_.erase(thread);
  }
  Kept& kept = outcomes_[span % outcomes_.size()];
  if (kept.span < span) kept = {span, outcome};
}

void CounterAccumulator::lose_events() {
  threads_.clear();
  cpus_.clear();
}

std::optional<CounterAccumulator::Outcome> CounterAccumulator::outcome(uint64_t span) const {
  const Kept& kept = outcomes_[span % outcomes_.size()];
  if (kept.span < span) return std::nullopt;
  return kept.span == span ? kept.outcome : Outcome{};
}

}  // namespace footfall::runtime
