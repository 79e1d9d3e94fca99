#include "runtime/linux/pmus.h"

#include <dirent.h>

namespace footfall::runtime {

namespace {

// Intel's top-down events have the event number 0, and differ in the unit mask above it.
constexpr uint64_t kSlotsConfig = 0x0400;
constexpr uint64_t kFirstMetricConfig = 0x8000;
constexpr uint64_t kLastMetricConfig = 0x8700;

// The config of a generic cache event is the cache's number for its reads, and has this for misses.
constexpr uint64_t kMisses = PERF_COUNT_HW_CACHE_RESULT_MISS << 16;

// The events of Arm's architecture that the kernel takes for the generic ones, by their names in
// sysfs. Of two for one event, it takes the first that the core has.
struct ArmEvent {
  uint32_t type;
  uint64_t config;
  const char* name;
};
constexpr ArmEvent kArmEvents[] = {
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, "cpu_cycles"},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, "inst_retired"},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, "l1d_cache"},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, "l1d_cache_refill"},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "br_retired"},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "pc_write_retired"},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, "br_mis_pred"},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES, "bus_cycles"},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, "stall_frontend"},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND, "stall_backend"},
    {PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_L1D, "l1d_cache"},
    {PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_L1D | kMisses, "l1d_cache_refill"},
    {PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_L1I, "l1i_cache"},
    {PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_L1I | kMisses, "l1i_cache_refill"},
    {PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_LL, "ll_cache_rd"},
    {PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_LL | kMisses, "ll_cache_miss_rd"},
    {PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_DTLB, "l1d_tlb"},
    {PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_DTLB | kMisses, "l1d_tlb_refill"},
    {PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_ITLB, "l1i_tlb"},
    {PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_ITLB | kMisses, "l1i_tlb_refill"},
    {PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_BPU, "br_pred"},
    {PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_BPU | kMisses, "br_mis_pred"},
};

bool read_type(const Kernel& kernel, const char* pmu, uint32_t& type) {
  uint64_t number = 0;
  if (!parse_number(kernel.read_file("%s/%s/type", kPmuFolder, pmu).view(), number)) return false;
  type = number;
  return true;
}

// A format such as "config1:0-7,32-35" says where a value's bits go, lowest first.
bool deposit(std::string_view format, uint64_t value, Encoding& encoding) {
  constexpr std::array<std::string_view, 3> kFields = {"config", "config1", "config2"};
  const size_t field = std::ranges::find(kFields, take_until(format, ':')) - kFields.begin();
  if (field == kFields.size()) return false;
  for_each_range(format.empty() ? "0-63" : format, [&](uint64_t first, uint64_t last) {
    for (uint64_t bit = first; bit <= last && bit < 64; ++bit, value >>= 1) {
      uint64_t& config = encoding.configs[field];
      config = (config & ~(uint64_t{1} << bit)) | (value & 1) << bit;
    }
  });
  return value == 0;
}

bool add_terms(const Kernel& kernel, const PmuName& pmu, std::string_view terms, bool is_alias,
               Encoding& encoding, Note& problem) {
  while (!terms.empty()) {
    std::string_view text = take_until(terms, ',');
    PmuName term;
    term.assign(take_until(text, '='));
    if (term.view() == "period" || term.view() == "name") continue;
    const Path alias = kernel.read_file("%s/%s/events/%s", kPmuFolder, pmu.c_str(), term.c_str());
    if (!is_alias && text.empty() && !alias.empty()) {
      if (!add_terms(kernel, pmu, alias.view(), true, encoding, problem)) return false;
      continue;
    }
    Path format = kernel.read_file("%s/%s/format/%s", kPmuFolder, pmu.c_str(), term.c_str());
    if (format.empty() && term.view().starts_with("config")) format.assign(term.view());
    if (format.empty()) {
      problem.print("%s has no event or field '%s'; see %s/%s", pmu.c_str(), term.c_str(),
                    kPmuFolder, pmu.c_str());
      return false;
    }
    uint64_t value = 1;
    if ((!text.empty() && !parse_number(text, value)) || !deposit(format.view(), value, encoding)) {
      problem.print("the value of '%s' is not a number that fits in %s", term.c_str(),
                    format.c_str());
      return false;
    }
  }
  return true;
}

}  // namespace

CorePmus::CorePmus(const Kernel& kernel) {
  Path folder;
  folder.print("%s%s", kernel.root(), kPmuFolder);
  DIR* const entries = ::opendir(folder.c_str());
  if (entries == nullptr) return;
  while (const dirent* entry = ::readdir(entries)) {
    Pmu pmu{{}, 0, kernel.read_file("%s/%s/cpus", kPmuFolder, entry->d_name)};
    pmu.name.assign(entry->d_name);
    if (pmu.name.view() != "cpu" && pmu.cpus.empty()) continue;
    if (size_ == pmus_.size() || !read_type(kernel, entry->d_name, pmu.type)) continue;
    // By type, which puts x86's performance cores first.
    size_t place = size_++;
    for (; place > 0 && pmus_[place - 1].type > pmu.type; --place) pmus_[place] = pmus_[place - 1];
    pmus_[place] = pmu;
  }
  ::closedir(entries);
}

const CorePmus::Pmu* CorePmus::find(uint32_t type) const {
  const Pmu* found = std::ranges::find(*this, type, &Pmu::type);
  return found != end() ? found : nullptr;
}

bool CorePmus::serves(uint32_t type, int cpu) const {
  const Pmu* pmu = find(type);
  bool is_served = pmu == nullptr || size_ == 1;
  for_each_range(is_served ? "" : pmu->cpus.view(), [&](uint64_t first, uint64_t last) {
    is_served |= first <= static_cast<uint64_t>(cpu) && static_cast<uint64_t>(cpu) <= last;
  });
  return is_served;
}

bool encode_terms(const Kernel& kernel, const PmuName& pmu, std::string_view terms,
                  Encoding& encoding, Note& problem) {
  if (!read_type(kernel, pmu.c_str(), encoding.type)) {
    problem.print("this machine has no PMU named '%s'; see %s", pmu.c_str(), kPmuFolder);
    return false;
  }
  if (!kernel.read_file("%s/%s/cpumask", kPmuFolder, pmu.c_str()).empty()) {
    problem.print("%s counts for a whole socket, not for a thread; use perf stat -a", pmu.c_str());
    return false;
  }
  encoding.pmu = encoding.type;
  return add_terms(kernel, pmu, terms, false, encoding, problem);
}

Encoding slots_for(const Encoding& metric) {
  return {metric.type, {kSlotsConfig}, metric.pmu, TopDown::kSlots};
}

TopDown top_down_role(const Kernel& kernel, const CorePmus::Pmu& pmu, uint64_t config) {
  config &= 0xffff;
  const bool is_metric =
      config % 0x100 == 0 && config >= kFirstMetricConfig && config <= kLastMetricConfig;
  // On other processors these numbers are ordinary events.
  if ((!is_metric && config != kSlotsConfig) ||
      kernel.read_file("%s/%s/events/slots", kPmuFolder, pmu.name.c_str()).empty())
    return TopDown::kNo;
  return is_metric ? TopDown::kMetric : TopDown::kSlots;
}

std::optional<uint64_t> arm_config_of(const Kernel& kernel, const CorePmus::Pmu& pmu,
                                      const Encoding& generic) {
  for (const ArmEvent& event : kArmEvents) {
    if (event.type != generic.type || event.config != generic.configs[0]) continue;
    Encoding own;
    Note ignored;
    if (add_terms(kernel, pmu.name, event.name, false, own, ignored)) return own.configs[0];
  }
  return std::nullopt;
}

}  // namespace footfall::runtime
