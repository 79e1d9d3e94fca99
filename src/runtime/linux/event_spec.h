// From an event's name to what the kernel must be asked for.
#pragma once

#include <span>

#include "runtime/event_names.h"
#include "runtime/linux/pmus.h"

namespace footfall::runtime {

// What the kernel keeps for every thread, and tells without privileges.
enum class Usage : uint8_t { kNone, kSwitches, kFaults, kMinorFaults, kMajorFaults, kCpuTime };

struct EventSpec {
  enum class Modes : uint8_t { kAllowed, kUser, kKernel, kBoth };
  static constexpr uint8_t kMostPrecision = 3;

  // One for each kind of core that can count it. With none, `problem` says why.
  std::array<Encoding, kMaxCoreKinds> parts{};
  size_t part_count = 0;
  Note problem;

  Modes modes = Modes::kAllowed;
  // Of a sample's address, as perf's :p to :ppp ask. With :P, less will do. Counts ignore it.
  uint8_t precision = 0;
  bool takes_less_precision = false;
  Usage usage = Usage::kNone;  // that counts the same
  bool is_of_core = false;
  bool covers_all_cores = true;
  bool is_kernel_only = false;  // a count of user mode would be 0, whatever happened
  bool never_stands_still = false;
};

// A clock can trigger samples in one mode only, but always counts in both.
enum class Purpose : uint8_t { kCount, kTrigger };

EventSpec specify(const Kernel& kernel, const CorePmus& cores, std::string_view name,
                  Purpose purpose = Purpose::kCount);

struct GenericEvent {
  std::string_view name;
  std::string_view alias;
  uint32_t type;
  uint64_t config;
  Usage usage = Usage::kNone;
};

// perf's names, but for those of caches, which are made of these parts.
std::span<const GenericEvent> generic_events();
constexpr std::array<std::string_view, 7> kCacheNames = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                                         "iTLB",      "branch",    "node"};
constexpr std::array<std::string_view, 6> kCacheOperations = {
    "-loads", "-load-misses", "-stores", "-store-misses", "-prefetches", "-prefetch-misses"};

}  // namespace footfall::runtime
