#include "capture/pt/pmu.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "runtime/linux/pmus.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace footfall::pt {

namespace {

constexpr uint32_t kUsualMtc = 4;  // as perf's

std::string pmu_file(const std::string& name) {
  return std::string(
      runtime::Kernel().read_file("%s/intel_pt/%s", runtime::kPmuFolder, name.c_str()).view());
}

uint64_t number_in(std::string_view text, int base = 10) {
  uint64_t number = 0;
  return runtime::parse_number(text, number, base) ? number : 0;
}

std::string legal_numbers(uint64_t mask) {
  std::string numbers;
  for (int bit = 0; bit < 32; ++bit)
    numbers += (mask >> bit & 1) != 0 ? std::to_string(bit + 1) + " " : "";
  return numbers;
}

void identify([[maybe_unused]] Processor& processor) {
#if defined(__x86_64__)
  std::array<unsigned, 4> words{};
  if (__get_cpuid(1, words.data(), &words[1], &words[2], &words[3]) == 0) return;
  const unsigned signature = words[0];
  const unsigned family = signature >> 8 & 0xf;
  processor.family = family + (family == 0xf ? signature >> 20 & 0xff : 0);
  processor.model =
      (signature >> 4 & 0xf) | (family == 6 || family == 0xf ? signature >> 12 & 0xf0 : 0);
  processor.stepping = signature & 0xf;
#endif
}

}  // namespace

Pmu::Pmu() {
  const std::string type = pmu_file("type");
  if (type.empty()) return;
  type_ = number_in(type);
  identify(processor_);
  processor_.nominal_ratio = number_in(pmu_file("max_nonturbo_ratio"));
  const std::string ratio = pmu_file("tsc_art_ratio");
  if (const std::vector<std::string_view> parts = split(ratio, ':'); parts.size() == 2) {
    processor_.ticks_numerator = number_in(parts[0]);
    processor_.ticks_denominator = number_in(parts[1]);
  }
}

uint64_t Pmu::capability(const std::string& name) {
  return number_in(pmu_file("caps/" + name), 16);
}

// From "config:14-17"; 0 if the kernel has no such field.
uint64_t Pmu::mask_of(const std::string& field) {
  const std::string format = pmu_file("format/" + field);
  uint64_t mask = 0;
  runtime::for_each_range(split(format, ':').back(), [&](uint64_t first, uint64_t last) {
    for (; first <= std::min<uint64_t>(last, 63); ++first) mask |= uint64_t{1} << first;
  });
  return mask;
}

uint64_t Pmu::field(const std::string& name, uint64_t value, std::string_view option) {
  const uint64_t mask = mask_of(name);
  if (mask == 0)
    throw Error(fmt::format("{}: this kernel's intel_pt has no setting '{}'", option, name));
  return value << std::countr_zero(mask) & mask;
}

uint64_t Pmu::period(const std::string& name, const std::string& legal, uint32_t number,
                     std::string_view option) {
  const uint64_t mask = capability(legal);
  if (number > 32 || (mask >> (number - 1) & 1) == 0) {
    throw Error(fmt::format("{} {}: this processor {}", option, number,
                            mask == 0 ? "has no such setting"
                                      : "takes only " + std::string(trim(legal_numbers(mask)))));
  }
  return field(name, number - 1, option);
}

uint64_t Pmu::config_for(const RecordOptions& options) {
  const auto flag = [&](const char* name, const char* needs, std::string_view option) {
    if (capability(needs) == 0)
      throw Error(fmt::format("{}: this processor's Intel PT lacks it ({})", option, needs));
    return field(name, 1, option);
  };
  // Older kernels have neither of these, and always trace branches.
  uint64_t config = field("tsc", 1, "--branches") | mask_of("pt") | mask_of("branch");
  if (options.has_no_branches) config ^= field("branch", 1, "--disable-branch");
  if (options.has_no_ret_comp) config |= field("noretcomp", 1, "--disretc");
  if (const uint32_t cyc = options.cyc.value_or(0); cyc > 0)
    config |=
        flag("cyc", "psb_cyc", "--cyc") | period("cyc_thresh", "cycle_thresholds", cyc, "--cyc");
  const bool has_usual_mtc =
      capability("mtc") != 0 && (capability("mtc_periods") >> (kUsualMtc - 1) & 1) != 0;
  if (const uint32_t mtc = options.mtc.value_or(has_usual_mtc ? kUsualMtc : 0); mtc > 0)
    config |= flag("mtc", "mtc", "--mtc") | period("mtc_period", "mtc_periods", mtc, "--mtc");
  if (const uint32_t psb = options.psb.value_or(0); psb > 0)
    config |= period("psb_period", "psb_periods", psb, "--psb");
  if (options.has_ptwrite) config |= flag("ptw", "ptwrite", "--ptwrite");
  if (options.has_fup_on_ptwrite) config |= flag("fup_on_ptw", "ptwrite", "--fup-on-ptw");
  if (options.has_power_events) config |= flag("pwr_evt", "power_event_trace", "--power");
  return config;
}

std::string Pmu::filter_for(const FlowChoice& choice, const RecordOptions& options) {
  const size_t slots = capability("ip_filtering") != 0 ? capability("num_address_ranges") : 0;
  if (choice.kept.size() + choice.final.size() > slots) {
    throw Error(
        fmt::format("--filter and --stop-range: this processor has room for {}; --engine native "
                    "takes any number",
                    counted(slots, "range")));
  }
  const auto objection = [&](const CodeRange& range) -> std::string {
    if (range.path.find_first_of(" ,\n") != range.path.npos)
      return "the kernel takes no path with a space or a comma, as " + range.path + " has";
    return !range.path.empty() && options.follows_all
               ? "a range in a program needs one process to follow, and not every CPU"
               : "";
  };
  std::vector<std::string> entries;
  const auto add = [&](const char* action, const CodeRange& range) {
    if (const std::string why = objection(range); !why.empty())
      throw Error("--filter and --stop-range: " + why);
    entries.push_back(fmt::format("{} {:#x}/{:#x}{}{}", action, range.first,
                                  range.last - range.first + 1, range.path.empty() ? "" : "@",
                                  range.path));
  };
  for (const CodeRange& range : choice.kept) add("filter", range);
  for (const CodeRange& range : choice.final) add("stop", range);
  // The decoder stops there in any case. The processor could not start again.
  if (choice.stop && !choice.start && entries.size() < slots && objection(*choice.stop).empty())
    add("stop", *choice.stop);
  return fmt::format("{}", fmt::join(entries, ","));
}

RecorderSettings Pmu::settings_for(uint64_t config) const {
  RecorderSettings settings{type(),
                            {},
                            processor_,
                            mask_of("tsc"),
                            mask_of("noretcomp"),
                            mask_of("mtc"),
                            mask_of("mtc_period"),
                            mask_of("cyc")};
  if ((config & settings.mtc_mask) != 0 && settings.mtc_period_mask != 0)
    settings.processor.mtc_period =
        (config & settings.mtc_period_mask) >> std::countr_zero(settings.mtc_period_mask);
  return settings;
}

uint64_t Pmu::control_value(uint64_t config, const RecordOptions& options,
                            const std::string& filter) {
  enum Bit : uint8_t {
    kTraceEn = 0,
    kOs = 2,
    kUser = 3,
    kToPa = 8,
    kBranchEn = 13,
    kFirstRange = 32
  };
  const auto bit = [](bool is_set, int number) { return uint64_t{is_set ? 1U : 0U} << number; };
  uint64_t value = config | bit(true, kTraceEn) | bit(options.traces_kernel, kOs) |
                   bit(options.traces_user, kUser) | bit(capability("topa_output") != 0, kToPa) |
                   bit(!options.has_no_branches, kBranchEn);
  int shift = kFirstRange;
  for (const std::string_view entry : split(filter, ',')) {
    if (!entry.empty() && shift < 64)
      value |= uint64_t{entry.starts_with("stop") ? 2U : 1U} << shift;
    shift += 4;
  }
  return value;
}

std::string Pmu::report() const {
  if (!is_there()) return "No PT support\n";
  std::string text = "Supports PT\n";
  const auto add = [&](std::string_view label, const auto& value) {
    text += fmt::format("{:<32}{}\n", std::string(label) + ":", value);
  };
  for (const auto& [label, name] : {std::pair("toPA output support", "topa_output"),
                                    {"multiple toPA entries", "topa_multiple_entries"},
                                    {"single range", "single_range_output"},
                                    {"trace transport output", "output_subsys"},
                                    {"payloads are LIP", "payloads_lip"},
                                    {"cycle accurate mode / psb freq", "psb_cyc"},
                                    {"filtering / stop / mtc", "ip_filtering"},
                                    {"PTWRITE support", "ptwrite"},
                                    {"Power events support", "power_event_trace"},
                                    {"CR3 match", "cr3_filtering"},
                                    {"Number of address ranges", "num_address_ranges"},
                                    {"Supports filter ranges", "ip_filtering"},
                                    {"Supports stop ranges", "ip_filtering"}}) {
    add(label, capability(name));
  }
  add("Valid cycles thresholds", legal_numbers(capability("cycle_thresholds")));
  add("Valid PSB frequencies", legal_numbers(capability("psb_periods")));
  add("Valid MTC frequencies", legal_numbers(capability("mtc_periods")));
  if (processor_.ticks_denominator != 0 && processor_.ticks_numerator != 0) {
    add("TSC ratio",
        fmt::format("{} {}", processor_.ticks_denominator, processor_.ticks_numerator));
    add("Bus frequency", fmt::format("{:f}", static_cast<double>(processor_.ticks_numerator) /
                                                 processor_.ticks_denominator));
  }
  if (processor_.nominal_ratio != 0) add("Max non Turbo Ratio", processor_.nominal_ratio);
  add("Family", processor_.family);
  add("Model", processor_.model);
  add("Stepping", processor_.stepping);
  return text;
}

}  // namespace footfall::pt
