#include "formats/perf/record_stream.h"

#include <fmt/format.h>
#include <linux/perf_event.h>

namespace footfall::perf {

namespace {

constexpr uint32_t kDeferredCallchain = 22;
constexpr uint16_t kDroppedByFilter = 1 << 15;

bool is_wanted(uint32_t type) {
  switch (type) {
    case PERF_RECORD_SAMPLE:
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
    case kDeferredCallchain:
      return true;
    default:
      return false;
  }
}

// A word of a record, after the fields in `before`; or, at the end of one that is no sample,
// before those in `after`.
uint64_t word_in(uint32_t type, Words words, uint64_t before, uint64_t after) {
  const size_t at =
      type == PERF_RECORD_SAMPLE ? std::popcount(before) : words.size() - 1 - std::popcount(after);
  if (at >= words.size()) throw BadData("a record is too short for its event's fields");
  return words[at];
}

}  // namespace

// The id has one place in the records of all events.
size_t RecordStream::event_of(uint32_t type, Words words) const {
  const std::vector<Event>& events = header_.events();
  if (events.empty()) throw BadData("a record comes before any event is described");
  if (events.size() == 1 || (type != PERF_RECORD_SAMPLE && !events[0].stamps_all)) return 0;
  const uint64_t fields = events[0].sample_type;
  if ((fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) == 0) {
    if (type != PERF_RECORD_SAMPLE) return 0;
    throw BadData("there are several events, and a sample does not say which is its own");
  }
  const uint64_t id = (fields & PERF_SAMPLE_IDENTIFIER) != 0
                          ? word_in(type, words, 0, 0)
                          : word_in(type, words,
                                    fields & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                              PERF_SAMPLE_ADDR),
                                    fields & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
  const std::optional<size_t> event = header_.event_with(id);
  // Those that perf makes up for what was already running have no id.
  if (!event && id != 0 && type == PERF_RECORD_SAMPLE)
    throw BadData(fmt::format("a sample has the id {}, which is no event's", id));
  return event.value_or(0);
}

void RecordStream::add(std::string_view record, uint64_t offset) {
  Fields fields(record, is_swapped_);
  const RecordHeader header(fields);
  const uint32_t type = header.type;
  const bool is_of_trace =
      trace_ != nullptr && (type == PERF_RECORD_AUX || type == PERF_RECORD_ITRACE_START);
  if (!is_wanted(type) && !is_of_trace) return;
  try {
    const Words words(fields.rest(), is_swapped_);
    const size_t number = event_of(type, words);
    const Event& event = header_.events()[number];
    if (trace_ != nullptr && type != PERF_RECORD_SAMPLE)
      trace_->add(header, fields, parse_stamp(fields, event));
    if (is_of_trace) return;
    const uint64_t has = event.sample_type;
    const uint64_t time =
        !event.stamps_all || (has & PERF_SAMPLE_TIME) == 0
            ? 0
            : word_in(type, words,
                      has & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID),
                      has & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                             PERF_SAMPLE_IDENTIFIER));
    queue_.push_back({time == UINT64_MAX ? 0 : time, bytes_.size(), offset,
                      static_cast<uint16_t>(record.size()), false, static_cast<uint32_t>(number)});
    bytes_ += record;
    latest_time_ = std::max(latest_time_, queue_.back().time);
    if (type == PERF_RECORD_LOST && scheduling_ != nullptr && queue_.back().time != 0) queue_gap();
  } catch (const BadData& error) {
    note_damage(offset, error);
  }
}

uint32_t RecordStream::cpu_of(const Queued& queued) {
  Fields fields(std::string_view(bytes_).substr(queued.at, queued.size), is_swapped_);
  const RecordHeader header(fields);
  const Event& event = header_.events()[queued.event];
  if (header.type != PERF_RECORD_SAMPLE) return parse_stamp(fields, event).cpu;
  parse_sample(fields, header.misc, event, sample_);
  return sample_.cpu;
}

// Its ring was full from the record before it on.
void RecordStream::queue_gap() {
  Queued gap = queue_.back();
  queue_.pop_back();
  const Queued end = gap;
  const uint32_t cpu = cpu_of(end);
  const auto before = std::find_if(queue_.rbegin(), queue_.rend(),
                                   [&](const Queued& one) { return cpu_of(one) == cpu; });
  gap.time = before != queue_.rend() ? std::min(before->time, end.time) : 0;
  gap.starts_gap = true;
  queue_.insert(queue_.end(), {gap, end});
}

void RecordStream::end_round() {
  deliver_until(safe_time_);
  safe_time_ = latest_time_;
}

void RecordStream::deliver_until(uint64_t time) {
  if (!std::ranges::is_sorted(queue_, {}, &Queued::time))
    std::ranges::stable_sort(queue_, {}, &Queued::time);
  const auto later = std::ranges::upper_bound(queue_, time, {}, &Queued::time);
  if (later == queue_.begin()) return;
  for (auto queued = queue_.begin(); queued != later; ++queued) {
    try {
      deliver(*queued);
    } catch (const BadData& error) {
      note_damage(queued->offset, error);
    }
  }
  queue_.erase(queue_.begin(), later);
  spare_bytes_.clear();
  for (Queued& queued : queue_) {
    spare_bytes_.append(bytes_, queued.at, queued.size);
    queued.at = spare_bytes_.size() - queued.size;
  }
  bytes_.swap(spare_bytes_);
}

void RecordStream::deliver(const Queued& queued) {
  Fields fields(std::string_view(bytes_).substr(queued.at, queued.size), is_swapped_);
  const RecordHeader header(fields);
  if (scheduling_ != nullptr && header.type != PERF_RECORD_SAMPLE) {
    if (queued.starts_gap) return scheduling_->start_gap(cpu_of(queued));
    scheduling_->other_record(std::string_view(bytes_).substr(queued.at, queued.size), is_swapped_,
                              header_.events()[queued.event]);
  }
  switch (header.type) {
    case PERF_RECORD_SAMPLE:
      sample_.event = queued.event;
      parse_sample(fields, header.misc, header_.events()[queued.event], sample_);
      sink_.sample(sample_);
      if (scheduling_ != nullptr) scheduling_->sample(sample_, sink_);
      return;
    case kDeferredCallchain: {
      const uint64_t cookie = fields.u64();
      return sink_.deferred_callchain(cookie, fields.words(fields.u64()));
    }
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
      if (const std::optional<Mapping> mapping = parse_mapping(fields, header)) sink_.map(*mapping);
      if (const std::optional<Mapping> data = parse_data_mapping(fields, header))
        sink_.map_data(*data);
      return;
    case PERF_RECORD_COMM: {
      const uint32_t pid = fields.u32();
      const uint32_t tid = fields.u32();
      return sink_.name(pid, tid, fields.last_text(),
                        (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0);
    }
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT: {
      const std::array ids = {fields.u32(), fields.u32(), fields.u32(), fields.u32()};
      const auto [pid, parent_pid, tid, parent_tid] = ids;
      if (header.type == PERF_RECORD_EXIT) return sink_.exit(pid, tid);
      const bool has_since_run_exec = (header.misc & PERF_RECORD_MISC_FORK_EXEC) != 0;
      return sink_.fork(pid, tid, has_since_run_exec ? pid : parent_pid, parent_tid);
    }
    case PERF_RECORD_LOST:
      fields.u64();
      lost_records_ += fields.u64();
      return;
    case PERF_RECORD_LOST_SAMPLES:
      if ((header.misc & kDroppedByFilter) == 0) lost_samples_ += fields.u64();
      return;
    default:
      throttles_ += header.type == PERF_RECORD_THROTTLE ? 1 : 0;
  }
}

void RecordStream::note_damage(uint64_t offset, const BadData& error) {
  if (damaged_++ == 0) first_damage_ = fmt::format("at offset {}, {}", offset, error.what());
}

void RecordStream::finish(const std::string& name, uint64_t lost, Losses& losses) {
  deliver_until(UINT64_MAX);
  const std::string lead = name.empty() ? "" : name + ": ";
  if (damaged_ > 0) losses.add("damaged-record", lead + first_damage_, damaged_);
  // A recent perf tells of the same losses in both kinds of record.
  lost = std::max({lost, lost_records_, lost_samples_});
  if (lost > 0) {
    losses.add(
        "lost-samples",
        lead +
            "a sample, or the record of a mapping, was lost while recording; sample less often, "
            "or copy less of the stack",
        lost);
  }
  if (throttles_ > 0) {
    losses.add("throttled",
               lead +
                   "the kernel paused the sampling, so busy code weighs too little; sample less "
                   "often, or raise kernel.perf_event_max_sample_rate",
               throttles_);
  }
}

}  // namespace footfall::perf
