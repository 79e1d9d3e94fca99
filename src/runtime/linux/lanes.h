// The file in which a program leaves its calls and regions for `footfall record --timeline`. It has
// a table, and then lanes: rings that one thread writes and footfall reads. Nothing is kept back in
// the program, so nothing is lost when it is killed.
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>

namespace footfall::runtime {

constexpr const char* kLanesVariable = "FOOTFALL_TIMELINE";

// It changes with the layout, since the library and the command may be of different releases.
constexpr uint64_t kLanesMagic = 0x31656e61'6c666666;

constexpr uint64_t kMostLanes = 4096;
constexpr uint64_t kLaneSlots = 1 << 18;  // for 8 ms of calls that do nothing

// A call or a return has an address for its value. Any other record has the number of bytes that
// fill the slots after it.
enum class LaneKind : uint8_t {
  kCall,
  kReturn,
  kThread,  // a LaneThread, whose are all the records up to the next
  kModule,  // a LaneModule, as far as its path goes; it comes before a call into it
  kBeginRegion,
  kEndRegion,
  kBeginWait,  // for room
  kEndWait,
};

struct LaneSlot {
  static constexpr int kKindShift = 56;

  int64_t time_ns;  // as the kernel's own monotonic clock has it
  uint64_t word;

  LaneKind kind() const { return static_cast<LaneKind>(word >> kKindShift); }
  uint64_t value() const { return word % (uint64_t{1} << kKindShift); }
};

constexpr uint64_t slots_for(uint64_t bytes) {
  return (bytes + sizeof(LaneSlot) - 1) / sizeof(LaneSlot);
}

constexpr uint64_t kLaneBytes = kLaneSlots * sizeof(LaneSlot);

struct LaneThread {
  uint32_t pid;  // these two as its own namespace has them
  uint32_t tid;
  uint32_t cpu;  // at the record's time, which tells who it is to the kernel
  std::array<char, 16> name;
};

struct LaneModule {
  uint64_t start;
  uint64_t bytes;
  uint64_t shift;  // from the file's own addresses
  uint64_t inode;
  uint64_t build_id_bytes;
  std::array<char, 32> build_id;
  std::array<char, 1024> path;
};

struct LaneControl {
  // Twice the slots so far; and 1 more from before a record's time is read until it is there, so
  // that footfall knows when it can have no older record to come.
  alignas(64) std::atomic<uint64_t> head;
  // It is robust, so the kernel frees the lane however its thread ends.
  pthread_mutex_t owner;
  alignas(64) std::atomic<uint64_t> tail;
};

struct alignas(1 << 16) LaneTable {
  uint64_t magic;
  uint64_t room;                               // in lanes
  pthread_mutex_t recorder;                    // robust, and held for as long as it reads
  std::atomic<uint64_t> in_use;                // no later lane has been
  std::atomic<uint64_t> dropped_without_lane;  // records that were dropped for want of a lane
  std::atomic<uint64_t> nested;                // and for coming inside too many others
  std::array<LaneControl, kMostLanes> lanes;
};

// Whether nobody held it. The caller then does.
inline bool take_robust(pthread_mutex_t& mutex) {
  const int error = ::pthread_mutex_trylock(&mutex);
  return error == 0 || (error == EOWNERDEAD && ::pthread_mutex_consistent(&mutex) == 0);
}

// By how much a time namespace puts this process's monotonic clock ahead of the kernel's.
int64_t clock_lead();

}  // namespace footfall::runtime
