#include <x86intrin.h>

#include "capture/native/supervisor/process.h"

namespace footfall::native {

ThreadRing::ThreadRing(std::shared_ptr<Arena> arena, uint32_t image, Channel& channel)
    : arena_(std::move(arena)), image_(image), slot_(arena_->take_slot()), channel_(channel) {}

void ThreadRing::note(Note::Kind kind, const std::array<uint64_t, 4>& values, std::string text) {
  channel_.send(Note{image_, slot_, kind, 0, values, std::move(text)});
  ++unposted_;
}

void ThreadRing::note(EventKind event, const std::array<uint64_t, 4>& values, std::string text) {
  channel_.send(
      Note{image_, slot_, Note::kEvent, static_cast<uint32_t>(event), values, std::move(text)});
  ++unposted_;
}

// The program can write over the cursor.
bool ThreadRing::is_cursor_sound() const {
  return control().cursor - address() <= arena_->shape().slot_bytes(slot_) - kChunkSlack;
}

// Starts an event at the cursor; or with id 0, gives the entry that is there.
uint64_t* ThreadRing::append(uint64_t id, uint64_t words) const {
  if (!is_cursor_sound()) throw Error("it wrote over the recorder's memory");
  auto* const entry = arena_->at<uint64_t>(control().cursor);
  if (id != 0) {
    entry[0] = entry_header(id, words);
    entry[1] = __rdtsc();
  }
  return entry;
}

void ThreadRing::post() {
  if (unposted_ == 0) return;
  channel_.flush(true);
  const uint64_t count = std::exchange(unposted_, 0);
  append(FF_NOTES, 3)[2] = count;
  control().cursor += 3 * sizeof(uint64_t);
  has_appended_ = true;
}

void ThreadRing::commit_cut_block(const Point& point, const user_regs_struct& registers) {
  if (point.completed == 0 && !point.is_repeat) return;
  uint64_t* const entry = append(0, 0);
  if (point.is_repeat) {
    entry[4] = registers.rcx;
    entry[5] = registers.rsi;
    entry[6] = registers.rdi;
  }
  entry[0] |= (point.completed + uint64_t{1}) << kCutShift;
  control().cursor += std::min(entry[0] & 0xff, kMaxEntryWords) * sizeof(uint64_t);
  has_appended_ = true;
}

void ThreadRing::end(bool has_exited) {
  note(Note::kThreadEnd, {has_exited ? 1U : 0U});
  if (is_cursor_sound()) post();
}

bool ThreadRing::prepare_to_run() {
  post();
  ThreadControl& thread = control();
  // Translated code notices a boundary only just after it, and notes may have gone further.
  if (has_appended_ && thread.cursor % kChunkBytes < kChunkSlack) {
    if (!thread.has_room()) return false;
    append(FF_CHUNK_END, 2);
    const uint64_t boundary = thread.cursor / kChunkBytes * kChunkBytes;
    thread.cursor = boundary == thread.ring_end ? thread.ring_start : boundary + kChunkSlack;
    ++thread.chunks_filled;
  }
  has_appended_ = false;
  return true;
}

}  // namespace footfall::native
