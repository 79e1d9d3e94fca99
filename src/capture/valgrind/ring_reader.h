#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/descriptor.h"

struct FfControl;

namespace footfall {

// The reading end of one process image's ring. The memory has no name, so it goes away with the
// last process that maps it. The traced program can write over it by accident: every position and
// length is checked before use.
class RingReader {
 public:
  struct Packet {
    uint32_t type = 0;
    std::string_view body;  // aligned to 8 bytes; valid until release()
  };

  // The size to use for every ring of a run: a memory file obeys the limit on file sizes.
  static uint32_t choose_bytes();

  explicit RingReader(uint32_t ring_bytes);
  RingReader(const RingReader&) = delete;
  RingReader& operator=(const RingReader&) = delete;
  ~RingReader();

  // The memory file, to hand to the engine.
  Descriptor take_file() { return std::move(file_); }

  // The next whole packet, if there is one.
  std::optional<Packet> next();

  // The records after the last whole packet, once next() has given nothing. For an engine that
  // has died or is being left, since they are not marked as read.
  std::string_view unpublished() const;

  // Gives the space of the packets so far back. True if the engine must be woken for it.
  bool release();

  // Answers the module packet that has just been read.
  void add_hook(uint64_t address, uint32_t kind);
  // To a kFfRead packet, before it is released.
  void answer(std::span<const std::optional<uint64_t>> counts);
  void mute();
  void note_progress_shown();

  // Changes whenever the program runs.
  uint64_t activity() const;
  // Any thread may ask this.
  bool is_in_system_calls() const;

 private:
  uint64_t published() const;

  uint32_t ring_bytes_;
  Descriptor file_;
  FfControl* control_ = nullptr;
  const char* ring_ = nullptr;
  uint64_t position_ = 0;
  uint64_t known_end_ = 0;  // what `published` was when last read
};

}  // namespace footfall
