#include "capture/native/image_reader.h"

#include <queue>

#include "base/text.h"

namespace footfall::native {

namespace {

// The sink gets so many while they are still in the first-level cache.
constexpr size_t kWordsAtOnce = 1536;

bool is_event(uint64_t header) { return record_block(header) < kFirstBlockId; }

size_t checked_words(const uint64_t* entry, const uint64_t* end) {
  // By id, from FF_CHUNK_END on.
  static constexpr std::array<uint8_t, kFirstBlockId> kEventWords = {0, 2, 2, 3, 6, 5, 6, 32};
  const size_t words = record_words(*entry);
  if (words == 0 || entry + words > end ||
      (is_event(*entry) && words != kEventWords[record_block(*entry)]))
    throw BadData("an entry of a ring has a wrong length");
  return words;
}

// As ThreadControl::stack_hints says. The first word of the stack comes in any case.
void give_hint(ThreadControl& control, uint64_t key, uint64_t bytes) {
  const uint64_t hash = key * FF_HINT_FACTOR;
  const uint64_t tag = hash >> 40 & 0xffe0;
  const uint64_t pieces =
      bytes <= sizeof key
          ? 0
          : round_up(std::min<uint64_t>(bytes, FF_MOST_STACK_BYTES), FF_PIECE_BYTES) /
                FF_PIECE_BYTES;
  std::atomic<uint16_t>& hint = control.stack_hints[hash >> 56];
  const uint64_t known = hint.load(std::memory_order_relaxed) ^ tag;
  if (known < pieces || known >= 32) hint.store(tag | pieces, std::memory_order_relaxed);
}

}  // namespace

ImageReader::ImageReader(RunContext& context, Owner& owner, const NewImage& image,
                         std::shared_ptr<SharedMemory> arena,
                         std::shared_ptr<const PackedBlocks> blocks)
    : context_(context),
      owner_(owner),
      id_(image.image),
      info_{image.pid, context.options.storable_command(image.command)},
      arena_(std::move(arena)),
      packed_(std::move(blocks)) {
  info_.is_branch_trace = context.options.is_branch_trace;
}

void ImageReader::begin(ExecutionConsumer& consumer, ImageReader* parent) {
  sink_ = consumer.begin_image(info_, parent != nullptr ? parent->sink_.get() : nullptr);
  blocks_ = std::make_unique<BlockTable>(context_, info_.pid, packed_, *sink_);
  unwinder_ = std::make_unique<StackUnwinder>(context_, *sink_);
}

void ImageReader::add_thread(const NewThread& thread) {
  RingReader ring(*arena_, thread.slot);
  const auto is_in_call = [&control = ring.control()] {
    return control.cursor == __atomic_load_n(&control.cursor_at_call, __ATOMIC_RELAXED);
  };
  threads_.emplace(thread.slot, Thread{thread.slot, thread.tid, ring, CallTracker(last_freed_),
                                       context_.system_time.watch(thread.tid, is_in_call)});
}

void ImageReader::add_note(Note note) { threads_.at(note.slot).notes.push_back(std::move(note)); }

uint64_t ImageReader::read(uint64_t horizon) {
  const auto bytes_read = [this] {
    uint64_t bytes = 0;
    for (const auto& [slot, thread] : threads_) bytes += thread.ring.bytes_read();
    return bytes;
  };
  const uint64_t before = bytes_read();
  if (Thread* const thread = only_active_thread()) {
    // One thread needs no order, until a note of its own says that it has made another.
    const size_t count = threads_.size();
    while (threads_.size() == count && !thread->has_ended && read_to_event(*thread)) continue;
  } else {
    merge(horizon);
  }
  const uint64_t bytes = bytes_read() - before;
  owes_time_ |= bytes != 0;
  std::erase_if(threads_, [this](const auto& entry) {
    if (entry.second.has_ended) owner_.channel.send(Release{uint64_t{id_} << 32 | entry.first});
    return entry.second.has_ended;
  });
  return bytes;
}

// The others are looked at again after it, so it cannot have waited for anything that they have
// done.
ImageReader::Thread* ImageReader::only_active_thread() {
  Thread* active = nullptr;
  for (const bool is_again : {false, true}) {
    for (auto& [slot, thread] : threads_) {
      if (&thread == active) continue;
      thread.ring.look();
      if (thread.ring.unread().empty()) continue;
      if (is_again || active != nullptr) return nullptr;
      active = &thread;
    }
  }
  return active;
}

void ImageReader::merge(uint64_t horizon) {
  std::priority_queue<std::pair<uint64_t, Thread*>, std::vector<std::pair<uint64_t, Thread*>>,
                      std::greater<>>
      next;
  const auto enqueue = [&](Thread& thread) {
    const std::optional<uint64_t> stamp = thread.has_ended ? std::nullopt : next_stamp(thread);
    if (stamp && *stamp <= horizon) next.emplace(*stamp, &thread);
  };
  for (auto& [slot, thread] : threads_) {
    thread.ring.look();
    enqueue(thread);
  }
  while (!next.empty()) {
    Thread& thread = *next.top().second;
    next.pop();
    read_to_event(thread);
    enqueue(thread);
  }
}

// Every chunk ends with an event, so the search never leaves the present one.
std::optional<uint64_t> ImageReader::next_stamp(Thread& thread) {
  const std::span<uint64_t> unread = thread.ring.unread();
  const uint64_t* const end = unread.data() + unread.size();
  // Renumbering is a search too, so most entries need no second pass.
  if (thread.ready_words == thread.unstamped_words) {
    thread.ready_words = thread.unstamped_words =
        blocks_->renumber(unread.data() + thread.ready_words, end, end) - unread.data();
  }
  for (const uint64_t* entry = unread.data() + thread.unstamped_words; entry < end;) {
    prefetch_ahead(entry);
    const size_t words = record_words(*entry);
    if (is_event(*entry) || words == 0) [[unlikely]] {
      checked_words(entry, end);
      return entry[1];
    }
    entry += words;
  }
  thread.unstamped_words = unread.size();
  return std::nullopt;
}

// Reads the thread's entries up to its next event, and that too. Returns false if there was none.
bool ImageReader::read_to_event(Thread& thread) {
  const std::span<uint64_t> unread = thread.ring.unread();
  const uint64_t* const end = unread.data() + unread.size();
  if (unread.empty()) return false;
  switch_to(thread);
  thread.unstamped_words = 0;
  uint64_t* first = unread.data();
  const auto records_up_to = [&](uint64_t* entry) {
    if (entry > end) throw BadData("an entry of a ring has a wrong length");
    thread.ring.advance(entry - first);
    return std::span(std::exchange(first, entry), entry);
  };
  while (true) {
    uint64_t* const from = first + std::exchange(thread.ready_words, 0);
    const uint64_t* const stop = from + std::min<size_t>(end - from, kWordsAtOnce);
    uint64_t* const entry = blocks_->renumber(from, stop, end);
    const std::span<const uint64_t> records = records_up_to(entry);
    if (entry >= stop || is_event(*entry) || !blocks_->knows(*entry)) {
      blocks_->execute(records);
      if (entry == end) return !thread.ring.unread().empty();
      if (entry >= stop) continue;
      const size_t words = checked_words(entry, end);
      if (is_event(*entry)) {
        thread.ring.advance(words);
        take_event(thread, entry);
        return true;
      }
      while (!blocks_->knows(*entry)) owner_.take_message();
      continue;
    }
    const size_t words = checked_words(entry, end);
    if (blocks_->take(records, entry)) continue;
    thread.ring.advance(words);
    first += words;
  }
}

void ImageReader::take_event(Thread& thread, const uint64_t* entry) {
  switch (record_block(*entry)) {
    case FF_CHUNK_END:
      note_time();
      if (!thread.ring.leave_chunk()) return;
      owner_.channel.send(Room{thread.tid});
      return owner_.channel.flush(false);
    case FF_NOTES:
      for (uint64_t count = entry[2]; count > 0; --count) {
        while (thread.notes.empty()) owner_.take_message();
        take_note(thread, thread.notes.front());
        thread.notes.pop_front();
      }
      return;
    case FF_CALL_ENTRY:
      return take_call(thread, entry);
    case FF_CALL_EXIT:
      return thread.calls.leave(entry[2] != 0, entry[3], entry[4], *sink_);
    case FF_CALLER:
      thread.caller = {entry[2], entry[3], entry[4], entry[5], std::move(thread.caller.bytes)};
      return thread.caller.bytes.clear();
    case FF_STACK_PIECE:
      if (thread.caller.bytes.size() >= FF_MOST_STACK_BYTES)
        throw BadData("a copy of a stack has no end");
      for (const size_t word : {8, 16, 24}) prefetch_ahead(entry + word);
      thread.caller.bytes.append(reinterpret_cast<const char*>(entry + 2), FF_PIECE_BYTES);
      return;
    default:
      return;
  }
}

void ImageReader::take_call(Thread& thread, const uint64_t* entry) {
  const HookKind kind = kind_of_hook(entry[2]);
  const std::array arguments = {entry[3], entry[4], entry[5]};
  StackSnapshot& caller = thread.caller;
  if (caller.pc == 0) return thread.calls.enter(kind, arguments, nullptr, *sink_);
  const StackUnwinder::Allocation& found = unwinder_->allocation_of(
      caller, CallTracker::delivery_of(kind), static_cast<pid_t>(thread.tid));
  thread.calls.enter(kind, arguments, &found.site, *sink_);
  give_hint(thread.ring.control(), std::exchange(caller.pc, 0) + caller.rsp, found.stack_bytes);
}

void ImageReader::take_note(Thread& thread, const Note& note) {
  switch (note.kind) {
    case Note::kStack: {
      const auto& [pc, rsp, rbp, rbx] = note.values;
      return sink_->set_stack(
          unwinder_->frames_of({pc, rsp, rbp, rbx, note.text}, static_cast<pid_t>(thread.tid)));
    }
    case Note::kEvent:
      if (note.event == static_cast<uint32_t>(EventKind::kUnmap))
        unwinder_->forget(note.values[0], note.values[0] + note.values[1]);
      return sink_->event({static_cast<EventKind>(note.event), note.values, note.text});
    case Note::kFork:
      return owner_.begin_forked(static_cast<uint32_t>(note.values[0]));
    case Note::kRead: {
      Counts counts{thread.tid, std::nullopt};
      if (const CountReader& read_counts = context_.options.read_counts) {
        const std::vector<std::string_view> names = split(note.text, '\n');
        counts.values = read_counts(*sink_, {names.begin(), names.end()});
      }
      owner_.channel.send(counts);
      return owner_.channel.flush(false);
    }
    case Note::kThreadEnd:
      thread.has_ended = true;
      context_.has_read_input |= thread.ring.control().has_read_input != 0;
      context_.has_received |= thread.ring.control().has_received != 0;
      if (note.values[0] != 0) sink_->event({EventKind::kThreadExit});
      return running_.reset();
  }
}

void ImageReader::switch_to(const Thread& thread) {
  const bool is_new = !running_;
  if (std::exchange(running_, thread.tid) != thread.tid)
    sink_->event({EventKind::kThreadSwitch, {thread.tid}});
  if (is_new || !std::exchange(owes_time_, true)) note_time();
}

void ImageReader::note_time() {
  const auto now = std::chrono::system_clock::now();
  if (now - time_noted_at_ < std::chrono::milliseconds(1)) return;
  time_noted_at_ = now;
  sink_->event({EventKind::kTime,
                {static_cast<uint64_t>(std::chrono::nanoseconds(now.time_since_epoch()).count())}});
}

void ImageReader::note_idle_time() {
  constexpr std::chrono::milliseconds kSleepInterval(500);
  if (!owes_time_ || std::chrono::system_clock::now() - time_noted_at_ < kSleepInterval) return;
  owes_time_ = false;
  note_time();
}

void ImageReader::note_progress_shown() {
  for (const auto& [slot, thread] : threads_) thread.ring.control().is_progress_shown = 1;
}

}  // namespace footfall::native
