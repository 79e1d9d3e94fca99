// The constants and small codings of the .ffr format, which docs/ffr-format.md specifies.
// Every file that a release has written must stay readable: add, and never change.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace footfall::ffr {

constexpr std::string_view kMagic{
    "\x89"
    "FFR\r\n\x1a\n"};
// Version 1 differs only in that its blocks have no inner branches.
constexpr uint32_t kVersion = 2;
constexpr uint64_t kChecksumSeed = 1;

struct FileHeader {  // after the magic number
  uint32_t version = kVersion;
  uint32_t inverted_version = ~kVersion;
};

constexpr std::string_view kSyncWord{"\xf0\x07\xfa\x11\x9c\x5e\xd3\x68"};

enum class ChunkType : uint32_t {
  kStart = 1,
  kExecution = 2,
  kEnd = 3,
  kAccesses = 4,
  kSamples = 5,
  kTimeline = 6,
  kHardwareTrace = 7
};

struct ChunkHeader {  // after the sync word
  uint64_t sequence = 0;
  ChunkType type{};
  uint32_t payload_bytes = 0;
  uint64_t checksum = 0;
};

// The sections of a kExecution chunk.
// The last two are there only with the flags kHasPlaces and kHasInlined.
enum Section : size_t {
  kState,
  kBlocks,
  kEvents,
  kBlockIds,
  kValues,
  kPlaces,
  kInlined,
  kExecutionSections
};

// Those of a kAccesses chunk.
enum AccessSection : size_t {
  kImage,
  kSites,
  kStretches,
  kSiteNumbers,
  kAddresses,
  kTimes,
  kLeads,
  kAccessSections
};

// Those of a kSamples chunk. The last is there only if the first says so.
enum SampleSection : size_t { kSampledEvents, kSampleStacks, kSampleValues, kSampleAccesses };

// Those of a kTimeline chunk.
enum TimelineSection : size_t { kTimelineHead, kTimelineEvents, kTimelineTimes, kTimelineSections };

// Those of a kHardwareTrace chunk.
enum TraceSection : size_t { kTraceChoice, kTracePreamble, kTraceRecords };

// Bits of the flags in the kState section.
enum StateFlag : uint32_t {
  kIsLast = 1,
  kIsCounted = 2,
  kHasThread = 4,
  kMarkerIsOn = 8,
  kHasPlaces = 16,
  kIsBranchTrace = 32,
  kHasInlined = 256
};
constexpr unsigned kClockShift = 6;  // two bits from there on are a FlowClock

constexpr uint32_t kSetStackEvent = 0;  // any kind but these two is an EventKind
constexpr uint32_t kLabelEvent = 63;    // It gives the label of the next event.
constexpr uint32_t kHasCaller = 64;     // added to a kind below it

// Bits of a frame's flags.
enum FrameFlag : uint32_t { kIsSignal = 1, kHasLine = 2 };

// What a reader accepts. A writer stays far below.
constexpr size_t kMaxPayloadBytes = 64 << 20;
constexpr size_t kMaxSectionBytes = 64 << 20;
constexpr size_t kMaxNameBytes = 64 << 20;  // of one section's names, each written out in full
constexpr size_t kMaxTextBytes = 64 << 10;
constexpr size_t kMaxFrames = 1 << 20;  // in one state or event
constexpr size_t kMaxChunkBlocks = 65535;
constexpr size_t kMaxLosses = 1024;

// A value of n bytes, for n up to 8, has n - 1 zero bits, a one, and then 7n bits of payload.
// A zero byte is followed by all 64 bits. Unlike LEB128 this needs no loop.
constexpr size_t kMaxValueBytes = 9;

// Writes kMaxValueBytes at most, some of them beyond the returned end.
inline char* put_value(char* out, uint64_t value) {
  if (value >> 56 != 0) [[unlikely]] {
    *out = 0;
    std::memcpy(out + 1, &value, sizeof value);
    return out + kMaxValueBytes;
  }
  const unsigned extra_bytes = (63 - std::countl_zero(value | 1)) * 37 / 256;  // top bit / 7
  const uint64_t coded = (value * 2 + 1) << extra_bytes;
  std::memcpy(out, &coded, sizeof coded);
  return out + extra_bytes + 1;
}

// Reads kMaxValueBytes at most, some of them beyond the new `in`.
inline uint64_t take_value(const char*& in) {
  uint64_t coded = 0;
  std::memcpy(&coded, in, sizeof coded);
  if ((coded & 0xff) == 0) [[unlikely]] {
    std::memcpy(&coded, in + 1, sizeof coded);
    in += kMaxValueBytes;
    return coded;
  }
  const unsigned bytes = std::countr_zero(coded) + 1;
  in += bytes;
  return coded << (64 - 8 * bytes) >> (64 - 7 * bytes);
}

}  // namespace footfall::ffr
