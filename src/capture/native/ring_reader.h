#pragma once

#include <span>

#include "base/error.h"
#include "capture/native/protocol/shared_memory.h"

namespace footfall::native {

// footfall's place in one thread's ring. It trusts nothing there, since the program can write over
// it.
class RingReader {
 public:
  RingReader(const SharedMemory& arena, uint32_t slot)
      : control_(arena.control(slot)),
        address_(arena.slot_address(slot)),
        last_chunk_(arena.shape().slot_bytes(slot) / kChunkBytes - 2) {}

  ThreadControl& control() const { return control_; }
  uint64_t bytes_read() const { return bytes_read_; }

  // Notes how far the thread has written. Nothing beyond that is read until the next call.
  void look() {
    written_ = control_.cursor.load(std::memory_order_acquire) - address_;
    if (written_ < kChunkSlack || chunk_of(written_) > last_chunk_ ||
        written_ % sizeof(uint64_t) != 0)
      throw BadData("a thread's cursor is outside its ring");
  }

  // The unread words of the present chunk. If the thread has left it, they end with FF_CHUNK_END
  // somewhere before the span does.
  std::span<uint64_t> unread() const {
    const uint64_t end =
        chunk_of(written_) == chunk_ ? written_ : (chunk_ + 1) * kChunkBytes + kChunkSlack;
    if (end < read_ || (end == read_ && end != written_))
      throw BadData("a chunk of a ring has no end");
    return {reinterpret_cast<uint64_t*>(&control_) + read_ / sizeof(uint64_t),
            (end - read_) / sizeof(uint64_t)};
  }

  void advance(size_t words) {
    read_ += words * sizeof(uint64_t);
    bytes_read_ += words * sizeof(uint64_t);
  }

  // Gives the present chunk back. Returns whether the thread must be told so.
  bool leave_chunk() {
    chunk_ = chunk_ == last_chunk_ ? 0 : chunk_ + 1;
    read_ = chunk_ * kChunkBytes + kChunkSlack;
    control_.chunks_freed = ++chunks_freed_;
    return control_.wants_room != 0 && control_.is_half_empty() &&
           control_.wants_room.exchange(0) != 0;
  }

 private:
  static uint64_t chunk_of(uint64_t offset) { return (offset - kChunkSlack) / kChunkBytes; }

  ThreadControl& control_;
  uint64_t address_;
  uint64_t last_chunk_;
  uint64_t chunk_ = 0;
  uint64_t read_ = kChunkSlack;  // Offsets are from the start of the slot.
  uint64_t written_ = kChunkSlack;
  uint64_t chunks_freed_ = 0;
  uint64_t bytes_read_ = 0;
};

}  // namespace footfall::native
