#include "memory/options.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include "base/error.h"
#include "base/text.h"
#include "memory/core/epochs.h"
#include "memory/locality/curve_estimator.h"

namespace footfall {

namespace {

constexpr const char* kTypicalCaches = "L1=32K:8,L2=1M:16,L3=32M:16";
constexpr uint32_t kTypicalWays = 16;
constexpr size_t kMaxMachineLevels = 4;
constexpr uint64_t kMaxMachineCacheBytes = uint64_t{2} << 30;

// Skips implausible cache levels, which virtual machines and damaged recordings can report.
std::vector<CacheShape> shapes_of(const Machine& machine, const MemoryOptions& options,
                                  const InputOptions& input) {
  std::vector<CacheShape> shapes;
  for (const MachineCache& cache : machine.caches) {
    const uint32_t ways = cache.ways != 0 ? cache.ways : kTypicalWays;
    const uint64_t set_bytes = uint64_t{ways} * options.cache_line_bytes();
    const std::string name = "L" + std::to_string(cache.level);
    if (cache.size_bytes < set_bytes || cache.size_bytes > kMaxMachineCacheBytes ||
        shapes.size() == kMaxMachineLevels ||
        std::ranges::count(shapes, name, &CacheShape::name) > 0) {
      input.warn("the machine's " + name +
                 " cannot be simulated as it is described, and is left out; see --cache");
      continue;
    }
    shapes.push_back({name, cache.size_bytes / set_bytes * set_bytes, ways});
  }
  if (shapes.empty()) {
    input.warn(std::string("the machine does not describe its caches; assuming --cache ") +
               kTypicalCaches);
    return parse_caches(kTypicalCaches);
  }
  shapes.back().shared = true;
  return shapes;
}

double parse_rate(std::string_view text) {
  const bool is_percent = text.ends_with('%');
  const char* const end = text.data() + text.size() - (is_percent ? 1 : 0);
  double rate = 0;
  const char* const stop = std::from_chars(text.data(), end, rate).ptr;
  if (is_percent) rate /= 100;
  if (stop == end && rate >= CurveEstimator::kLeastRate && rate <= 1) return rate;
  throw UsageError("--estimate: " + excerpt(text) +
                   " is not a share of the lines from 0.000001 to 1, such as 0.01 or 1%");
}

uint32_t parse_line_size(std::string_view text) {
  const uint64_t bytes = parse_bytes(text).value_or(0);
  if (!std::has_single_bit(bytes) || bytes > 1U << 30) {
    throw UsageError("--line-size: " + excerpt(text) + " is not a power of two from 1 to 1G");
  }
  return static_cast<uint32_t>(bytes);
}

}  // namespace

Option line_size_option(std::string group, MemoryOptions& memory, InputOptions& input) {
  return input.only_for({Use::kAccesses}, {std::move(group), "--line-size", "BYTES",
                                           "The size of a cache line, a power of two (default: 64)",
                                           [&](const std::string& value) {
                                             memory.line_size = parse_line_size(value);
                                           }});
}

void add_cache_options(OptionSet& options, MemoryOptions& memory, InputOptions& input) {
  options.add(
      input.only_for({Use::kAccesses, Use::kCaches},
                     {kSimulationOptions, "--cache", "LEVELS",
                      "The caches to simulate, each as NAME=SIZE:WAYS, such as "
                      "L1=32K:8,L2=1M:16:shared (default: the machine's)",
                      [&](const std::string& value) { memory.caches = parse_caches(value); }}));
  options.add(line_size_option(kSimulationOptions, memory, input));
}

void add_simulation_options(OptionSet& options, MemoryOptions& memory, InputOptions& input) {
  add_cache_options(options, memory, input);
  options.add(input.only_for({Use::kAccesses}, {kSimulationOptions, "--icache", "SIZE:WAYS",
                                                "Also simulate an instruction cache, such as 32K:8",
                                                [&](const std::string& value) {
                                                  memory.instruction_cache =
                                                      parse_instruction_cache(value);
                                                }}));
  options.add(
      input.only_for({Use::kAccesses},
                     {kSimulationOptions, "--tlb", "SHAPE",
                      "The TLB to simulate, as ENTRIES:WAYS or ENTRIES:WAYS:PAGE (default: 2048:8)",
                      [&](const std::string& value) { memory.tlb = parse_tlb(value); }}));
  options.add(input.only_for(
      {Use::kAccesses}, {kSimulationOptions, "--machine", "FILE",
                         "Predict time with the costs that `doctor --calibrate -o FILE` wrote",
                         [&](const std::string& value) { memory.costs = read_costs(value); }}));
  options.excludes("--basic", "--machine",
                   "--basic predicts no time, so --machine does not go with it");
  options.add(input.only_for(
      {Use::kAccesses},
      flag_option({kSimulationOptions, "--basic", "",
                   "Only count, which is faster: leave out objects, causes, time and findings"},
                  memory.is_basic)));
}

Option wrapper_option(std::string group, InputOptions& input) {
  const auto take = [&input](const std::string& value) {
    if (value.empty()) throw UsageError("--alloc-fn: the name is empty");
    input.wrappers.push_back(value);
  };
  return input.only_for(
      {Use::kAccesses},
      repeatable(
          {std::move(group), "--alloc-fn", "NAME",
           "Treat this function as a wrapper of the allocator, so that its callers name the blocks",
           take}));
}

void add_what_if_option(OptionSet& options, MemoryOptions& memory, InputOptions& input) {
  const auto take = [&memory](const std::string& value) {
    memory.what_ifs.push_back(parse_what_if(value));
  };
  options.add(
      input.only_for({Use::kAccesses},
                     repeatable({kSimulationOptions, "--what-if", "CHANGE",
                                 "Replay with another layout of a struct: 'split TYPE a,b' moves "
                                 "those fields to a parallel array, 'reorder TYPE a,b' puts them "
                                 "first, and 'pad TYPE BYTES' gives the type that size",
                                 take})));
  options.excludes("--basic,--estimate", "--what-if,--alloc-fn",
                   "{} names no objects, so {} does not go with it");
}

void add_estimate_option(OptionSet& options, MemoryOptions& memory) {
  options.add({kSimulationOptions, "--estimate", "RATE",
               "Only estimate the miss curve, from that share of the cache lines, such as 0.01",
               [&](const std::string& value) { memory.estimate = parse_rate(value); }});
  options.excludes("--estimate", "--icache",
                   "--estimate gives only a miss curve, so --icache does not go with it");
  options.excludes("--estimate", "--machine",
                   "--estimate gives only a miss curve, so --machine does not go with it");
  options.excludes("--estimate", "--tlb,--top,--event,--annotate",
                   "--estimate gives only a miss curve, so --tlb, --top, --event and --annotate do "
                   "not go with it");
}

MemoryConfig memory_config(const MemoryOptions& options, const Machine& machine,
                           const InputOptions& input) {
  MemoryConfig config{
      options.cache_line_bytes(), {}, options.tlb.value_or(TlbShape{}), !options.is_basic};
  config.check();
  config.caches = options.caches ? *options.caches : shapes_of(machine, options, input);
  config.layout_change = options.layout_change;
  config.instruction_cache = options.instruction_cache;
  config.costs = options.costs.value_or(default_costs(machine));
  config.check();
  config.huge_pages = machine.transparent_huge_pages == "always"    ? HugePagePolicy::kAlways
                      : machine.transparent_huge_pages == "madvise" ? HugePagePolicy::kWhereAdvised
                                                                    : HugePagePolicy::kNever;
  // The miss curve has a point at the size of each cache.
  config.has_small_scales = options.wants_small_scales ||
                            std::ranges::any_of(config.caches, [&](const CacheShape& cache) {
                              return cache.size_bytes / config.cache_line_bytes < kMaxEpochVisits;
                            });
  return config;
}

MemoryConfig memory_config(const MemoryOptions& options, const RunMetadata& first,
                           const InputOptions& input) {
  Machine machine = first.machine.value_or(Machine{});
  if (machine.caches.empty()) machine.caches = this_machine().caches;
  MemoryOptions chosen = options;
  if (!chosen.costs && !chosen.is_basic)
    chosen.costs = first.machine ? first.costs : kept_costs(input.warn);
  return memory_config(chosen, machine, input);
}

MemoryConfig memory_config(const MemoryOptions& options, InputState& inputs) {
  inputs.uses.insert(Use::kCaches);
  return memory_config(options, inputs.metadata, inputs.options);
}

}  // namespace footfall
