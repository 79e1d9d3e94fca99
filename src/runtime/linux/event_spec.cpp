#include "runtime/linux/event_spec.h"

#include "runtime/linux/libpfm.h"

namespace footfall::runtime {

namespace {

using Modes = EventSpec::Modes;

constexpr uint32_t kHardware = PERF_TYPE_HARDWARE;
constexpr uint32_t kSoftware = PERF_TYPE_SOFTWARE;

constexpr GenericEvent kGenericEvents[] = {
    {"cycles", "cpu-cycles", kHardware, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", "", kHardware, PERF_COUNT_HW_INSTRUCTIONS},
    {"branches", "branch-instructions", kHardware, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", "", kHardware, PERF_COUNT_HW_BRANCH_MISSES},
    {"cache-references", "", kHardware, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", "", kHardware, PERF_COUNT_HW_CACHE_MISSES},
    {"ref-cycles", "", kHardware, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"bus-cycles", "", kHardware, PERF_COUNT_HW_BUS_CYCLES},
    {"stalled-cycles-frontend", "idle-cycles-frontend", kHardware,
     PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", "idle-cycles-backend", kHardware,
     PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"task-clock", "", kSoftware, PERF_COUNT_SW_TASK_CLOCK, Usage::kCpuTime},
    {"cpu-clock", "", kSoftware, PERF_COUNT_SW_CPU_CLOCK, Usage::kCpuTime},
    {"page-faults", "faults", kSoftware, PERF_COUNT_SW_PAGE_FAULTS, Usage::kFaults},
    {"minor-faults", "", kSoftware, PERF_COUNT_SW_PAGE_FAULTS_MIN, Usage::kMinorFaults},
    {"major-faults", "", kSoftware, PERF_COUNT_SW_PAGE_FAULTS_MAJ, Usage::kMajorFaults},
    {"context-switches", "cs", kSoftware, PERF_COUNT_SW_CONTEXT_SWITCHES, Usage::kSwitches},
    {"cpu-migrations", "migrations", kSoftware, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"alignment-faults", "", kSoftware, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", "", kSoftware, PERF_COUNT_SW_EMULATION_FAULTS},
};

// What follows the last colon or slash, if it is made only of these letters.
std::string_view modifiers_of(std::string_view name, std::string_view letters) {
  const size_t mark = name.find_last_of(":/");
  const std::string_view last = mark != name.npos ? from(name, mark + 1) : "";
  return last.find_first_not_of(letters) == last.npos ? last : "";
}

// As in "cycles:upp", or "cpu/event=1/u". H leaves out guests, as footfall always does.
void take_modifiers(std::string_view& name, EventSpec& spec) {
  const std::string_view letters = modifiers_of(name, "ukpPH");
  const auto count = [&](char letter) { return std::ranges::count(letters, letter); };
  if (letters.empty() || count('p') > EventSpec::kMostPrecision) return;
  name.remove_suffix(letters.size());
  if (name.ends_with(':')) name.remove_suffix(1);
  if (count('u') > 0) spec.modes = Modes::kUser;
  if (count('k') > 0) spec.modes = count('u') > 0 ? Modes::kBoth : Modes::kKernel;
  spec.takes_less_precision = count('P') > 0;
  spec.precision = spec.takes_less_precision ? EventSpec::kMostPrecision : count('p');
}

bool encode_generic(std::string_view name, Encoding& encoding) {
  for (const GenericEvent& event : kGenericEvents) {
    if (name != event.name && name != event.alias) continue;
    encoding = {event.type, {event.config}};
    return true;
  }
  for (size_t cache = 0; cache < kCacheNames.size(); ++cache) {
    if (!name.starts_with(kCacheNames[cache])) continue;
    const size_t index =
        std::ranges::find(kCacheOperations, from(name, kCacheNames[cache].size())) -
        kCacheOperations.begin();
    encoding = {PERF_TYPE_HW_CACHE, {cache | index / 2 << 8 | index % 2 << 16}};
    return index < kCacheOperations.size();
  }
  encoding = {PERF_TYPE_RAW};
  return name.starts_with('r') && parse_number(from(name, 1), encoding.configs[0], 16);
}

bool encode_tracepoint(const Kernel& kernel, std::string_view name, Encoding& encoding) {
  EventName system;
  EventName event;
  system.assign(take_until(name, ':'));
  event.assign(name);
  encoding = {PERF_TYPE_TRACEPOINT};
  return std::ranges::any_of(std::array{"tracing", "debug/tracing"}, [&](const char* folder) {
    const Path id =
        kernel.read_file("/sys/kernel/%s/events/%s/%s/id", folder, system.c_str(), event.c_str());
    return parse_number(id.view(), encoding.configs[0]);
  });
}

void explain_unknown(std::string_view name, Note& problem) {
  if (name == "reads" || name == "writes" || name.ends_with(".misses") ||
      name.ends_with(".read_misses") || name.ends_with(".write_misses")) {
    return problem.assign(
        "it is only simulated, under `footfall run`; `footfall doctor --events` lists what this "
        "machine can count");
  }
  const bool may_be_tracepoint = name.find(':') != name.npos && name.find("::") == name.npos;
  problem.print("no event of that name is known here; `footfall doctor --events` lists them%s%s",
                may_be_tracepoint ? ". A tracepoint needs a readable /sys/kernel/tracing" : "",
                has_libpfm() ? "" : ". A model-specific name needs libpfm4 (apt install libpfm4)");
}

bool encode(const Kernel& kernel, const CorePmus& cores, std::string_view name, Encoding& encoding,
            Note& problem) {
  if (const size_t slash = name.find('/'); slash != name.npos) {
    if (slash + 2 >= name.size() || name.find('/', slash + 1) + 1 != name.size()) {
      problem.assign("an event of a PMU is written as in cpu/event=0x3c,umask=1/ or msr/tsc/");
      return false;
    }
    PmuName pmu;
    pmu.assign(before(name, slash));
    return encode_terms(kernel, pmu, from(before(name, name.size() - 1), slash + 1), encoding,
                        problem);
  }
  if (!name.empty() &&
      (encode_generic(name, encoding) || encode_tracepoint(kernel, name, encoding)))
    return true;

  EventName text;
  text.assign(name);
  PfmEncoding found;
  const char* const error = encode_with_libpfm(text.c_str(), found);
  // It has the tables of processors whose PMU the kernel cannot reach, and may then give any type.
  if (error == nullptr) {
    const bool is_generic = found.type < PERF_TYPE_MAX;
    encoding = {is_generic || cores.size() > 0 ? found.type : uint32_t{PERF_TYPE_RAW},
                found.configs};
  } else if (*error != '\0') {
    problem.print("libpfm4 cannot use the name (%s); `footfall doctor --events` lists the events",
                  error);
  } else {
    explain_unknown(name, problem);
  }
  return error == nullptr;
}

void place_on_cores(const Kernel& kernel, const CorePmus& cores, Encoding encoding,
                    EventSpec& spec) {
  const bool is_generic = encoding.type == kHardware || encoding.type == PERF_TYPE_HW_CACHE;
  spec.is_of_core =
      is_generic || encoding.type == PERF_TYPE_RAW || cores.find(encoding.type) != nullptr;
  if (is_generic && cores.size() > 1) {
    // Without its PMU it would bind to one kind of core, and stand still on the others.
    for (const CorePmus::Pmu& pmu : cores) {
      Encoding& part = spec.parts[spec.part_count++] = encoding;
      part.configs[0] |= uint64_t{pmu.type} << 32;
      part.pmu = pmu.type;
      part.own_config = arm_config_of(kernel, pmu, encoding);
    }
    return;
  }
  encoding.pmu = encoding.type == PERF_TYPE_TRACEPOINT ? kSoftware : encoding.type;
  if (spec.is_of_core && cores.find(encoding.type) == nullptr)
    encoding.pmu = cores.size() > 0 ? cores.begin()->type : uint32_t{PERF_TYPE_RAW};
  if (const CorePmus::Pmu* pmu = cores.find(encoding.pmu); pmu != nullptr && !is_generic)
    encoding.top_down = top_down_role(kernel, *pmu, encoding.configs[0]);
  spec.covers_all_cores = !spec.is_of_core || cores.size() <= 1;
  spec.parts[spec.part_count++] = encoding;
}

}  // namespace

std::span<const GenericEvent> generic_events() { return kGenericEvents; }

EventSpec specify(const Kernel& kernel, const CorePmus& cores, std::string_view name,
                  Purpose purpose) {
  EventSpec spec;
  take_modifiers(name, spec);
  Encoding encoding;
  if (!encode(kernel, cores, name, encoding, spec.problem)) {
    // Only now, since a model's unit masks may be spelled with the same letters.
    if (!modifiers_of(name, "ukhpPGHSDIWebR").empty())
      spec.problem.assign(
          "of perf's modifiers, footfall takes u, k, p to ppp, P and H, after one colon");
    return spec;
  }

  const auto is = [&](uint32_t type, uint64_t config) {
    return encoding.type == type && encoding.configs[0] == config;
  };
  const bool is_for_both = spec.modes == Modes::kAllowed || spec.modes == Modes::kBoth;
  for (const GenericEvent& event : kGenericEvents) {
    if (is(event.type, event.config) && is_for_both) spec.usage = event.usage;
  }
  if (!is_for_both && purpose == Purpose::kCount &&
      (is(kSoftware, PERF_COUNT_SW_TASK_CLOCK) || is(kSoftware, PERF_COUNT_SW_CPU_CLOCK))) {
    spec.problem.assign(
        "the kernel's clocks count in both modes, whatever is asked; drop the :u or :k");
    return spec;
  }
  spec.is_kernel_only = encoding.type == PERF_TYPE_TRACEPOINT ||
                        is(kSoftware, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
                        is(kSoftware, PERF_COUNT_SW_CPU_MIGRATIONS);
  if (spec.is_kernel_only && spec.modes == Modes::kUser) {
    spec.problem.assign("it happens only in the kernel, so user mode would show 0; drop the :u");
    return spec;
  }
  spec.never_stands_still =
      spec.modes != Modes::kKernel &&
      (is(kHardware, PERF_COUNT_HW_CPU_CYCLES) || is(kHardware, PERF_COUNT_HW_INSTRUCTIONS));
  place_on_cores(kernel, cores, encoding, spec);
  return spec;
}

}  // namespace footfall::runtime
