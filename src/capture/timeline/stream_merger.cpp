#include "capture/timeline/stream_merger.h"

#include <queue>
#include <utility>

namespace footfall {

void StreamMerger::merge(std::span<EventStream* const> streams, int64_t until) {
  using Entry = std::pair<int64_t, size_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> order;
  const auto enter = [&](size_t i) {
    if (const int64_t time = streams[i]->next_time(); time <= until) order.emplace(time, i);
  };
  for (size_t i = 0; i < streams.size(); ++i) enter(i);
  while (!order.empty()) {
    const size_t i = order.top().second;
    order.pop();
    streams[i]->deliver_until(order.empty() ? until : order.top().first);
    enter(i);
  }
  sink_.reach(until);
}

void StreamMerger::add(const TimelineEvent& event) {
  using enum TimelineEvent::Kind;
  TimelineEvent copy = event;
  if (event.kind == kGapStart || event.kind == kGapEnd) {
    running_.erase(event.cpu);
    copy.time_ns = now_ = std::max(now_, event.time_ns);
    return sink_.add(copy);
  }
  if (event.kind == kSwitch) {
    if (event.next != kUntraced) threads_[event.next].cpu = event.cpu;
    running_[event.cpu] = event.next;
  }
  if (event.tid && event.pid) threads_[*event.tid].pid = event.pid;
  if (event.kind == kFork) threads_[event.subject] = {kNoCpu, event.subject_pid};
  if (event.kind == kSwitch && event.state == TimelineEvent::State::kDead)
    threads_.erase(event.subject);
  pass_on(copy);
}

std::optional<StreamMerger::Running> StreamMerger::thread_on(uint32_t cpu) const {
  const auto found = running_.find(cpu);
  if (found == running_.end() || found->second == kUntraced || found->second == 0)
    return std::nullopt;
  const auto thread = threads_.find(found->second);
  return Running{found->second, thread != threads_.end() ? thread->second.pid : std::nullopt};
}

uint32_t StreamMerger::cpu_of(uint32_t tid) const {
  const auto thread = threads_.find(tid);
  if (thread == threads_.end()) return kNoCpu;
  const auto running = running_.find(thread->second.cpu);
  return running != running_.end() && running->second == tid ? running->first : kNoCpu;
}

void StreamMerger::stop_threads(int64_t time) {
  for (const auto& [cpu, tid] : std::exchange(running_, {})) {
    TimelineEvent event{TimelineEvent::Kind::kSwitch, false, 0, cpu, std::max(time, now_)};
    event.subject = tid;
    event.next = kUntraced;
    event.state = TimelineEvent::State::kBlocked;
    if (tid != kUntraced) pass_on(event);
  }
}

void StreamMerger::note_losses(Losses& losses) const {
  if (late_events_ > 0) {
    losses.add("bad-timestamp",
               "an event came too late for its place, or from a clock that was faked, and is moved "
               "up to the one before it",
               late_events_);
  }
}

void RingStream::append(std::string bytes) {
  if (!bytes.empty()) waiting_.push_back(std::move(bytes));
}

int64_t RingStream::next_time() {
  while (!next_ && !(next_ = advance(rest_))) {
    if (waiting_.empty()) return kNever;
    rest_ = current_ = std::move(waiting_.front());
    waiting_.pop_front();
  }
  const Record next = next_.value_or(Record{});
  return next.follows_loss && !is_in_gap_ ? last_time_ : next.time;
}

void RingStream::deliver_until(int64_t time) {
  using enum TimelineEvent::Kind;
  for (int64_t now = next_time(); next_ && now <= time; now = next_time()) {
    if (next_ && next_->follows_loss) {
      sink_.add({is_in_gap_ ? kGapEnd : kGapStart, false, 0, cpu_, now});
      is_in_gap_ = !is_in_gap_;
      if (is_in_gap_) continue;
    }
    deliver();
    last_time_ = now;
    next_.reset();
  }
}

}  // namespace footfall
