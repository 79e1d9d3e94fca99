#include "profile/data_source.h"

#include <array>

namespace footfall {

namespace {

// Where each field starts. They are spelled out because old kernel headers lack the later ones.
enum SourceBit {
  kLoadBit = 1,
  kStoreBit = 2,
  kLevelMissBit = 7,
  kFirstLevelBit = 8,  // of mem_lvl, which has a bit for each of kOldLevels
  kRemoteRamBits = 13,
  kHitmBit = 23,
  kLockedBit = 25,
  kTlbMissBit = 28,
  kLevelNumberBits = 33,  // mem_lvl_num, which replaces mem_lvl
  kRemoteBit = 37,
  kPeerBit = 39,  // Arm's cores say only that the line came from another core's cache
  kHopsBits = 43,
};

constexpr auto kOldLevels = std::to_array<std::string_view>(
    {"L1", "LFB", "L2", "L3", "RAM", "remote RAM, 1 hop", "remote RAM, 2 hops",
     "remote cache, 1 hop", "remote cache, 2 hops", "I/O", "uncached"});

constexpr std::array<std::string_view, 16> kNumberedLevels = {"",
                                                              "L1",
                                                              "L2",
                                                              "L3",
                                                              "L4",
                                                              "L2 miss buffer",
                                                              "memory-side cache",
                                                              "L0",
                                                              "uncached",
                                                              "CXL",
                                                              "I/O",
                                                              "cache",
                                                              "LFB",
                                                              "RAM",
                                                              "PMEM",
                                                              ""};

constexpr std::array<std::string_view, 8> kHops = {"", ", same node", ", 1 hop", ", 2 hops",
                                                   ", 3 hops"};

uint64_t source_field(uint64_t bits, int first, int width = 1) {
  return bits >> first & ((uint64_t{1} << width) - 1);
}

std::string place_in_hierarchy(uint64_t bits) {
  const bool is_remote = source_field(bits, kRemoteBit) != 0;
  const std::string_view numbered = kNumberedLevels[source_field(bits, kLevelNumberBits, 4)];
  const std::string_view hops = kHops[source_field(bits, kHopsBits, 3)];
  // For some of Intel's loads from remote RAM, the kernel gives the number of L3.
  const bool is_old_better = source_field(bits, kRemoteRamBits, 2) != 0 && hops.empty();
  if (!numbered.empty() && !is_old_better) {
    return is_remote ? "remote " + std::string(numbered) + std::string(hops)
                     : std::string(numbered);
  }
  std::string name;
  for (int i = 0; i < std::ssize(kOldLevels); ++i) {
    if (source_field(bits, kFirstLevelBit + i) != 0)
      name.append(name.empty() ? "" : " or ").append(kOldLevels[i]);
  }
  return name.empty() && is_remote ? "remote" : name;
}

}  // namespace

DataSource::DataSource(uint64_t bits)
    : is_load(source_field(bits, kLoadBit) != 0),
      is_store(source_field(bits, kStoreBit) != 0),
      is_hitm(source_field(bits, kHitmBit) != 0 || source_field(bits, kPeerBit) != 0),
      is_locked(source_field(bits, kLockedBit) != 0),
      is_tlb_miss(source_field(bits, kTlbMissBit) != 0) {}

std::string level_name(uint64_t bits) {
  std::string name = place_in_hierarchy(bits);
  if (name.empty()) {
    name = kUnknownLevel;
  } else if (source_field(bits, kLevelMissBit) != 0) {
    name += " miss";
  }
  if (source_field(bits, kHitmBit) != 0) return name + " HITM";
  return source_field(bits, kPeerBit) != 0 ? name + " peer" : name;
}

}  // namespace footfall
