#include "branches/options.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <bit>
#include "base/error.h"
#include "base/text.h"
#include "branches/code_ranges.h"
#include "metadata/rank.h"

namespace footfall {

namespace {

// The note to print for an option that an engine cannot honour, or null if the engine can.
struct OptionNote {
  const char* option;
  const char* with_hardware;
  const char* with_instrumentation;
};
constexpr const char* kNoModule = "there is no kernel module to reload";
constexpr const char* kNoTracepoints =
    "no tracepoint is ever left switched on or off, so there is nothing to keep";
constexpr const char* kNoTimes =
    "instrumentation has no native timing; times are those of its batches";
constexpr const char* kNoSuchPackets = "instrumentation has no such packets; branches are recorded";
constexpr std::array kOptionNotes = std::to_array<OptionNote>({
    {"--reload", kNoModule, kNoModule},
    {"--keep", kNoTracepoints, kNoTracepoints},
    {"--force",
     "the kernel lets no other tracer be forced out; the trace starts if Intel PT is free",
     "instrumentation is never busy, so nothing needs forcing"},
    {"--comm",
     "the processor cannot match a program's page table, so others are left out in decoding",
     nullptr},
    {"--start-addr",
     "the processor traces from the beginning, and what comes before is left out in decoding",
     nullptr},
    {"--cyc", nullptr, kNoTimes},
    {"--mtc", nullptr, kNoTimes},
    {"--disable-branch", nullptr, kNoSuchPackets},
    {"--ptwrite", nullptr, kNoSuchPackets},
    {"--fup-on-ptw", nullptr, kNoSuchPackets},
    {"--power", nullptr, kNoSuchPackets},
    {"--ring", nullptr,
     "instrumentation keeps the whole trace; `footfall branches --last N` shows its end"},
    {"--all-cpus", nullptr, "instrumentation sees only the program and its descendants"},
    {"--enumerate", nullptr,
     "instrumentation sees no process that was already running, so none is listed"},
    {"--print-regs", nullptr, "instrumentation sets no registers"},
    {"--enable", nullptr,
     "nothing can stay on without Intel PT, so the program is recorded now, and its files written "
     "at its end"},
});

}  // namespace

void add_branch_recording_options(OptionSet& options, BranchRequest& branches) {
  const auto add_flag = [&](const char* name, const char* help, bool& target) {
    options.add(flag_option({kBranchOptions, name, "", help}, target));
  };
  const auto place = [&](const char* name, const char* value_name, const char* help) {
    return Option{
        kBranchOptions, name, value_name, help,
        [name, &branches](const std::string& value) { branches.places.emplace_back(name, value); }};
  };
  const auto add_period = [&](const char* name, const char* help, std::optional<uint32_t>& period) {
    options.add(count_option({kBranchOptions, name, "N", help}, period, 0, 16));
  };
  pt::RecordOptions& hardware = branches.hardware;
  options.add({kBranchOptions, "--prefix", "PREFIX",
               "Write simple-pt's files PREFIX.*, and a .ffr file only if -o names one",
               [&](const std::string& value) {
                 branches.prefix = own_file_name(value, FileOwner::this_process(), true);
               }});
  add_flag("--dont-dump", "Write no trace", branches.writes_nothing);
  options.add({kBranchOptions, "--comm", "NAME", "Trace only the programs of that name",
               [&](const std::string& value) {
                 branches.choice.command = value;
                 branches.words.push_back(shell_words({"--comm", value}));
               }});
  options.add(repeatable(
      place("--filter", "FIRST,LAST",
            "Trace only the code in that range. A function's name stands for all of its code")));
  options.add(repeatable(
      place("--stop-range", "FIRST,LAST", "End the trace when the program reaches that range")));
  options.add(place("--start-addr", "PLACE",
                    "Start tracing each time that the program reaches PLACE, such as solve+0x10"));
  options.add(
      place("--stop-addr", "PLACE", "Stop tracing each time that the program reaches PLACE"));
  add_flag("--no-kernel", "Leave out the kernel", branches.omits_kernel);
  add_flag("--no-user", "Leave out user space", branches.omits_user);
  options.add({kBranchOptions, "--ring", "BYTES", "Keep only each CPU's last BYTES of Intel PT",
               [&hardware](const std::string& value) {
                 hardware.ring_bytes = parse_bytes(value);
                 if (!std::has_single_bit(hardware.ring_bytes.value_or(0)) ||
                     hardware.ring_bytes < 8192 || hardware.ring_bytes > 1 << 30)
                   throw UsageError("--ring: " + excerpt(value) +
                                    " is not a power of two from 8K to 1G");
               }});
  add_period("--cyc", "Write a cycle count (CYC) at most every 2^(N-2) cycles; 0 writes none",
             hardware.cyc);
  add_period("--mtc", "Write a time (MTC) every 2^(N-1) crystal ticks; 0 writes none (default: 4)",
             hardware.mtc);
  add_period("--psb", "Write a point where decoding can start (PSB) every 2^(N+10) bytes",
             hardware.psb);
  add_flag("--disretc", "Do not compress returns", hardware.has_no_ret_comp);
  add_flag("--disable-branch",
           "Trace no branches, but only what --ptwrite, --fup-on-ptw and --power ask for",
           hardware.has_no_branches);
  add_flag("--ptwrite", "Trace what PTWRITE instructions write", hardware.has_ptwrite);
  add_flag("--fup-on-ptw", "Also trace the address of each PTWRITE instruction",
           hardware.has_fup_on_ptwrite);
  add_flag("--power", "Trace the processor's sleep states", hardware.has_power_events);
  add_flag("--enumerate", "Also record the mappings of processes that are already running",
           hardware.enumerates);
  add_flag("--enable", "Start tracing every CPU into ring buffers, and leave the trace on",
           branches.enables);
  add_flag("--dump", "Save the ring buffers of the trace that --enable started", branches.dumps);
  add_flag("--disable", "End the trace that --enable started, after saving it if --dump is given",
           branches.disables);
  add_flag("--print-regs", "Print how Intel PT is set up", branches.prints_registers);
  add_flag("--msr-trace", "Write the kernel's uses of Intel PT's registers to PREFIX.trace",
           branches.traces_msrs);
  for (const char* name : {"--keep", "--reload", "--force"})
    options.add({kBranchOptions, name, "", "Accepted as in sptcmd, but has no effect"});

  options.needs(kBranchOptions, "--branches", "{} goes with --branches");
  options.excludes("--no-kernel", "--no-user", "{} and {} leave nothing to trace");
  options.needs("--fup-on-ptw", "--ptwrite", "{} needs --ptwrite");
}

void resolve_places(BranchRequest& branches, const std::string& program,
                    const std::vector<std::string>& search_paths) {
  CodeRanges ranges(program, search_paths, branches.hardware.traces_kernel);
  FlowChoice& choice = branches.choice;
  for (const auto& [option, text] : branches.places) {
    if (option == "--filter") choice.kept.push_back(ranges.range(option, text));
    if (option == "--stop-range") choice.final.push_back(ranges.range(option, text));
    if (option == "--start-addr") choice.start = ranges.point(option, text);
    if (option == "--stop-addr") choice.stop = ranges.point(option, text);
    branches.words.push_back(shell_words({option, text}));
  }
  if (choice.start && choice.start == choice.stop)
    throw UsageError("--start-addr and --stop-addr are the same place");
}

std::vector<std::string> notes_on_options(const OptionSet& options, const BranchRequest& branches,
                                          bool is_hardware) {
  std::vector<std::string> notes;
  for (const OptionNote& entry : kOptionNotes) {
    const char* note = is_hardware ? entry.with_hardware : entry.with_instrumentation;
    if (note != nullptr && options.has(entry.option))
      notes.push_back(fmt::format("{}: {}", entry.option, note));
  }
  for (const char* option : {"--psb", "--disretc"}) {
    if (!is_hardware && !branches.prefix && options.has(option))
      notes.push_back(fmt::format("{}: instrumentation makes packets only for --prefix", option));
  }
  const auto is_run_time = [](const CodeRange& range) {
    return range.path.empty() && range.first >> 63 == 0;
  };
  const FlowChoice& choice = branches.choice;
  if (std::ranges::any_of(choice.kept, is_run_time) ||
      std::ranges::any_of(choice.final, is_run_time) ||
      (choice.start && is_run_time(*choice.start)) || (choice.stop && is_run_time(*choice.stop)))
    notes.emplace_back(
        "an address is not in the program's code, so it is taken as an address at run time; for "
        "another binary's, add @FILE");
  if (is_hardware && branches.prefix && !decoder_filter(branches.choice).is_everything())
    notes.emplace_back(
        "simple-pt's files hold all that the processor traced; only a .ffr file remembers the "
        "options that are applied while decoding");
  return notes;
}

FlowChoice decoder_filter(FlowChoice choice) {
  choice.kept.clear();
  return choice;
}

Option sideband_option(InputOptions& input) {
  return repeatable({"Input", "--sideband", "FILE",
                     "Read this sideband file of simple-pt's, if it is not beside the trace",
                     [&](const std::string& value) { input.sidebands.push_back(value); }});
}

}  // namespace footfall
