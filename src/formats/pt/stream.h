// The bytes of one CPU's or thread's trace, cut into pieces that can be decoded each by itself.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "base/scratch_file.h"

namespace footfall::pt {

// Stores the pieces of all streams until they are decoded: in memory at first, and then on disk.
class PieceStore {
 public:
  struct Place {
    uint64_t at = 0;
    size_t bytes = 0;
  };

  Place keep(std::string_view bytes);
  // Any thread may call this after the last call to keep().
  std::string fetch(Place place) const;

 private:
  std::string memory_;
  std::optional<ScratchFile> disk_;
};

// Packets have the low 56 bits of the time stamp counter, which may wrap during a trace. If `ticks`
// can only lie after such a wrap, given that the trace also has `other`, this adds the carry.
constexpr uint64_t unwrapped_ticks(uint64_t ticks, uint64_t other) {
  constexpr uint64_t kWrap = uint64_t{1} << 56;
  return ticks != 0 && other > ticks && other - ticks > kWrap / 2 ? ticks + kWrap : ticks;
}

// A part of a stream that starts with a PSB.
struct Piece {
  uint64_t offset = 0;  // in its stream
  size_t bytes = 0;
  // Holds the piece and the start of the next one, unless a gap or the stream's end comes first.
  PieceStore::Place place;
  uint64_t ticks = 0;  // when it starts, or 0; never before the piece before it
};

// The bytes from one PSB to the next, or to a gap.
struct Segment {
  uint64_t offset = 0;  // in its stream
  std::string_view bytes;
  std::string_view next;  // the start of the segment that goes on from it, if any does
  bool is_before_gap = false;
};

class Stream {
 public:
  Stream(std::string stream_name, PieceStore& store)
      : name(std::move(stream_name)), store_(&store) {}

  // Sets the offset of the next bytes. perf pads each record, so the offset may step back a little.
  void go_to(uint64_t offset);
  void append(std::string_view bytes);
  // Appends a snapshot of a ring buffer, whose start may repeat bytes that were already appended.
  void append_snapshot(std::string_view bytes);
  void finish() { close_run(); }

  const std::vector<Piece>& pieces() const { return pieces_; }
  // `bytes` are the piece's, from the store.
  std::vector<Segment> segments_of(const Piece& piece, std::string_view bytes) const;
  // Counts the bytes before a first PSB, as in a ring that has wrapped.
  uint64_t unsynced_bytes() const { return unsynced_bytes_; }

  std::string name;             // for messages
  uint32_t number = 0;          // the CPU number, or else the file's number
  std::optional<uint32_t> tid;  // if it follows one thread
  std::set<uint64_t> gaps;      // the offsets at which the kernel dropped trace data

 private:
  void cut(size_t bytes, size_t ahead);
  void drop_unsynced(size_t bytes);
  void close_run();

  PieceStore* store_;
  std::vector<Piece> pieces_;
  std::string open_;
  uint64_t open_offset_ = 0;
  size_t searched_ = 0;
  bool is_synced_ = false;
  uint64_t unsynced_bytes_ = 0;
};

}  // namespace footfall::pt
