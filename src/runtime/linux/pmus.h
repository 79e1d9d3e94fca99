// The kernel's performance monitoring units, as sysfs describes them.
#pragma once

#include <optional>

#include "runtime/linux/kernel.h"

namespace footfall::runtime {

constexpr size_t kMaxCoreKinds = 4;
constexpr const char* kPmuFolder = "/sys/bus/event_source/devices";

using PmuName = FixedText<64>;

// Intel's top-down metrics count only in a group that the event `slots` leads.
enum class TopDown : uint8_t { kNo, kSlots, kMetric };

// One event on one PMU.
struct Encoding {
  uint32_t type = 0;
  std::array<uint64_t, 3> configs{};
  uint32_t pmu = 0;  // the type of the PMU that counts it; only events of one share a group
  TopDown top_down = TopDown::kNo;
  // The PMU's own number for a generic event, for a kernel that takes no generic one with a PMU.
  std::optional<uint64_t> own_config{};
};

// The leader that a top-down metric needs.
Encoding slots_for(const Encoding& metric);

// Those of the processor's cores: none in most virtual machines, several on a hybrid processor.
class CorePmus {
 public:
  struct Pmu {
    PmuName name;
    uint32_t type = 0;
    Path cpus;  // empty for all
  };

  explicit CorePmus(const Kernel& kernel);

  size_t size() const { return size_; }
  const Pmu* begin() const { return pmus_.data(); }
  const Pmu* end() const { return pmus_.data() + size_; }
  const Pmu* find(uint32_t type) const;

  // Whether a thread on this CPU can use a PMU.
  bool serves(uint32_t type, int cpu) const;

 private:
  std::array<Pmu, kMaxCoreKinds> pmus_;
  size_t size_ = 0;
};

// From terms such as "event=0x3c,umask=1" or "tsc". If it fails, `problem` says why.
bool encode_terms(const Kernel& kernel, const PmuName& pmu, std::string_view terms,
                  Encoding& encoding, Note& problem);

TopDown top_down_role(const Kernel& kernel, const CorePmus::Pmu& pmu, uint64_t config);

// The number that one of Arm's PMUs has for a generic event, if it has one.
std::optional<uint64_t> arm_config_of(const Kernel& kernel, const CorePmus::Pmu& pmu,
                                      const Encoding& generic);

}  // namespace footfall::runtime
