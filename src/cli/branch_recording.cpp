#include "cli/branch_recording.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/text.h"
#include "capture/pt/recorder.h"
#include "cli/program_command.h"
#include "pipeline/code_ranges.h"
#include "pipeline/simple_pt_files.h"
#include "pipeline/trace_holder.h"
#include "pipeline/trace_run.h"

namespace footfall::cli {

namespace {

constexpr uint64_t kHoldersRingBytes = 2 << 20;  // as simple-pt's
constexpr std::string_view kNoPmu =
    "the kernel has no intel_pt PMU, which takes an Intel processor and, in a virtual machine, a "
    "host that passes it on";

// What is done about an option that an engine has nothing for.
struct StandIn {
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
constexpr std::array kStandIns = std::to_array<StandIn>({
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

void BranchRecording::add_options(Options& options) {
  const auto add = [&](const char* name, const char* value_name, const char* help,
                       const std::function<void(const std::string&)>& take = {}) {
    options.push_back(
        {"With --branches", name, value_name, help, [this, name, take](const std::string& value) {
           given_.insert(name);
           if (take) take(value);
         }});
  };
  const auto add_place = [&](const char* name, const char* value_name, const char* help) {
    add(name, value_name, help,
        [this, name](const std::string& value) { places_.emplace_back(name, value); });
  };
  const auto add_period = [&](const char* name, const char* help, std::optional<uint32_t>& period) {
    add(name, "N", help,
        [name, &period](const std::string& value) { period = count_of(name, value, 0, 16); });
  };
  pt::RecordOptions& hardware = branches_.hardware;
  add("--engine", "pt|valgrind", "Insist on Intel PT, or on instrumentation",
      [this](const std::string& value) {
        wants_hardware_ = parse_choice("--engine", value, {"pt", "valgrind"}) == 0;
      });
  options.back().choices = {"pt", "valgrind"};
  add("--prefix", "PREFIX", "Write simple-pt's files; a .ffr only with -o",
      [this](const std::string& value) { branches_.prefix = own_output(value, true); });
  add("--dont-dump", "", "Write no trace");
  add("--comm", "NAME", "Only the programs of that name", [this](const std::string& value) {
    branches_.choice.command = value;
    branches_.words.push_back(shell_words({"--comm", value}));
  });
  add_place("--filter", "FIRST,LAST", "Only that code, or one function");
  options.back() = repeatable(options.back());
  add_place("--stop-range", "FIRST,LAST", "Stop for good at that code");
  options.back() = repeatable(options.back());
  add_place("--start-addr", "PLACE", "Start whenever it gets there, as solve+0x10");
  add_place("--stop-addr", "PLACE", "Stop whenever it gets there");
  add("--no-kernel", "", "Leave out the kernel");
  add("--no-user", "", "Leave out user space");
  add("--ring", "BYTES", "Keep only each CPU's last BYTES of Intel PT",
      [&hardware](const std::string& value) {
        hardware.ring_bytes = parse_bytes(value);
        if (!std::has_single_bit(hardware.ring_bytes.value_or(0)) || hardware.ring_bytes < 8192 ||
            hardware.ring_bytes > 1 << 30)
          throw UsageError("--ring: " + excerpt(value) + " is not a power of two from 8K to 1G");
      });
  add_period("--cyc", "Count cycles, at most every 2^(N-2)", hardware.cyc);
  add_period("--mtc", "A time every 2^(N-1) crystal ticks (default: 4)", hardware.mtc);
  add_period("--psb", "A place to start decoding every 2^(N+10) bytes", hardware.psb);
  add("--disretc", "", "Do not compress returns");
  add("--disable-branch", "", "Trace no branches, only the next three");
  add("--ptwrite", "", "Trace what PTWRITE instructions write");
  add("--fup-on-ptw", "", "And where those are");
  add("--power", "", "Trace the processor's sleep states");
  add("--enumerate", "", "Also note the code of running processes");
  add("--enable", "", "Trace every CPU into rings, and leave that on");
  add("--dump", "", "Save what those rings hold");
  add("--disable", "", "End that trace, after any --dump");
  add("--print-regs", "", "Say how Intel PT is set up");
  add("--msr-trace", "", "Write the uses of its registers to PREFIX.trace");
  for (const char* name : {"--keep", "--reload", "--force"})
    add(name, "", "sptcmd's; there is nothing for it to do");
}

bool BranchRecording::chooses_hardware() const {
  const bool is_there = pt::Pmu().is_there();
  if (wants_hardware_.value_or(false) && !is_there)
    throw Error(fmt::format("--engine pt: {}. --engine valgrind works without", kNoPmu));
  return wants_hardware_.value_or(is_there);
}

void BranchRecording::resolve_places(const RunRequest& request, bool has_kernel) {
  CodeRanges ranges(request.command.empty() ? "" : find_program(request.command[0]),
                    request.search_paths, has_kernel);
  FlowChoice& choice = branches_.choice;
  for (const auto& [option, text] : places_) {
    if (option == "--filter") choice.kept.push_back(ranges.range(option, text));
    if (option == "--stop-range") choice.final.push_back(ranges.range(option, text));
    if (option == "--start-addr") choice.start = ranges.point(option, text);
    if (option == "--stop-addr") choice.stop = ranges.point(option, text);
    branches_.words.push_back(shell_words({option, text}));
  }
  if (choice.start && choice.start == choice.stop)
    throw UsageError("--start-addr and --stop-addr are the same place");
}

std::vector<std::string> BranchRecording::notes_on_options(bool is_hardware) const {
  std::vector<std::string> notes;
  for (const StandIn& stand_in : kStandIns) {
    const char* note = is_hardware ? stand_in.with_hardware : stand_in.with_instrumentation;
    if (note != nullptr && has(stand_in.option))
      notes.push_back(fmt::format("{}: {}", stand_in.option, note));
  }
  for (const char* option : {"--psb", "--disretc"}) {
    if (!is_hardware && !branches_.prefix && has(option))
      notes.push_back(fmt::format("{}: instrumentation makes packets only for --prefix", option));
  }
  const auto is_run_time = [](const CodeRange& range) {
    return range.path.empty() && range.first >> 63 == 0;
  };
  const FlowChoice& choice = branches_.choice;
  if (std::ranges::any_of(choice.kept, is_run_time) ||
      std::ranges::any_of(choice.final, is_run_time) ||
      (choice.start && is_run_time(*choice.start)) || (choice.stop && is_run_time(*choice.stop)))
    notes.emplace_back(
        "an address is not in the program's code, so it is taken as an address at run time; for "
        "another binary's, add @FILE");
  if (is_hardware && branches_.prefix && !left_to_decoder(branches_.choice).is_everything())
    notes.emplace_back(
        "simple-pt's files hold all that the processor traced; only a .ffr file keeps what the "
        "decoder is to leave out");
  return notes;
}

int BranchRecording::execute(RunRequest request, const std::optional<std::string>& path,
                             bool follows_all, const Outputs& outputs) {
  if (follows_all) given_.insert("--all-cpus");
  if (has("--no-kernel") && has("--no-user"))
    throw UsageError("--no-kernel and --no-user leave nothing to trace");
  if (has("--fup-on-ptw") && !has("--ptwrite")) throw UsageError("--fup-on-ptw needs --ptwrite");
  const bool asks_holder = has("--dump") || has("--disable");
  if (asks_holder && (has("--enable") || !request.command.empty()))
    throw UsageError("--dump and --disable take no program, and come after --enable");
  const bool is_hardware = chooses_hardware();
  if (!is_hardware &&
      (asks_holder || has("--no-user") || (has("--enable") && request.command.empty()))) {
    throw Error(
        fmt::format("{} needs Intel PT, and {}; instrumentation traces a program's user space from "
                    "its start to its end",
                    has("--no-user") ? "--no-user" : "a trace that stays on",
                    wants_hardware_ ? "--engine valgrind is given" : kNoPmu));
  }

  pt::RecordOptions& hardware = branches_.hardware;
  // The kernel's part could not be decoded without its code.
  hardware.traces_kernel = is_hardware && !has("--no-kernel") &&
                           (has("--no-user") || ::access("/proc/kcore", R_OK) == 0);
  hardware.traces_user = !has("--no-user");
  hardware.has_no_ret_comp = has("--disretc");
  hardware.has_no_branches = has("--disable-branch");
  hardware.has_ptwrite = has("--ptwrite");
  hardware.has_fup_on_ptwrite = has("--fup-on-ptw");
  hardware.has_power_events = has("--power");
  hardware.follows_all = follows_all || has("--enable");
  hardware.enumerates = hardware.follows_all || has("--enumerate");
  if (has("--enable") && !hardware.ring_bytes) hardware.ring_bytes = kHoldersRingBytes;
  branches_.traces_msrs = has("--msr-trace");
  branches_.prints_registers = has("--print-regs");

  request.recording = branches_.prefix ? path : path.value_or(own_output("footfall.ffr"));
  if (has("--dont-dump")) {
    request.recording.reset();
    branches_.prefix.reset();
  }
  const bool writes_now =
      !is_hardware || !(has("--enable") || (has("--disable") && !has("--dump")));
  if (path && (has("--dont-dump") || !writes_now))
    throw UsageError("--output would have no effect, since this call writes no trace");
  if (request.build_dir && !request.recording)
    throw UsageError("--build-dir would have no effect: only a .ffr file keeps it");
  if (branches_.prefix) check_recording_output(*branches_.prefix + ".sideband", {});
  if (asks_holder && request.recording) check_recording_output(*request.recording, {});
  if (!asks_holder && (!has("--enable") || !request.command.empty()))
    check_command(request.command, outputs, request.recording);
  resolve_places(request, hardware.traces_kernel);
  const Descriptor claim =
      branches_.prefix && writes_now ? claim_simple_pt_prefix(*branches_.prefix) : Descriptor();
  connect_to_terminal(request.analysis, outputs);
  request.branches = branches_;
  // Even with --quiet, since otherwise an option would seem to have worked.
  for (const std::string& note : notes_on_options(is_hardware)) say("note: " + note);

  if (!is_hardware) {
    const RunRequest asked = request;
    return run_program(std::move(request), outputs, [&](const RunOutcome& outcome) {
      return conclude(asked, outcome, outputs,
                      wants_hardware_ ? "by instrumentation"
                                      : "by instrumentation, as there is no Intel PT here");
    });
  }
  return asks_holder || has("--enable") ? use_holder(request, outputs)
                                        : record_with_hardware(request, outputs);
}

int BranchRecording::record_with_hardware(const RunRequest& request, const Outputs& outputs) const {
  TraceRun run(request, branches_);
  const RunOutcome outcome = run.run();
  const bool lacks_kernel = !branches_.hardware.traces_kernel && !has("--no-kernel");
  const bool succeeded =
      conclude(request, outcome, outputs,
               lacks_kernel ? "with Intel PT (not the kernel's, since /proc/kcore cannot be read)"
                            : "with Intel PT") &&
      !outcome.failed;
  const int status = run.wait_for_program();
  return succeeded ? status : kOwnFailure;
}

int BranchRecording::use_holder(const RunRequest& request, const Outputs& outputs) const {
  if (has("--msr-trace"))
    say("note: --msr-trace: it follows one program's recording, so nothing is written for a trace "
        "that stays on");
  if (!has("--enable")) {
    for (const std::string& option : given_) {
      if (!std::set<std::string>{"--dump", "--disable", "--prefix", "--dont-dump", "--engine",
                                 "--msr-trace", "--keep", "--reload", "--force"}
               .contains(option))
        say("note: " + option + ": the trace has the settings that --enable was given");
    }
    const RunOutcome outcome = ask_trace_holder(request, has("--dump"), has("--disable"));
    return !has("--dump") ||
                   (conclude(request, outcome, outputs, "with Intel PT") && !outcome.failed)
               ? 0
               : kOwnFailure;
  }
  if (branches_.prints_registers)
    say("note: --print-regs: " +
        pt::Recorder(pt::Pmu(), branches_.hardware, branches_.choice).describe());
  const pid_t holder = start_trace_holder(branches_);
  if (!outputs.quiet)
    say(fmt::format(
        "Intel PT is on, held by process {}; --dump saves its rings, and --disable ends it",
        holder));
  if (request.command.empty()) return 0;
  Program program(request.command);
  program.start({});
  return program.wait();
}

bool BranchRecording::conclude(const RunRequest& request, const RunOutcome& outcome,
                               const Outputs& outputs, std::string_view engine) const {
  for (const std::string& note : outcome.notes) say("note: " + note);
  const std::optional<std::string> written =
      request.recording ? request.recording : branches_.prefix;
  if (!outputs.quiet && !outcome.failed) {
    say(written ? fmt::format("recorded {} of branches {}; next: footfall branches {}",
                              short_bytes(outcome.recorded_bytes), engine, shell_words({*written}))
                : fmt::format("traced {}; --dont-dump keeps nothing", engine));
  }
  return outputs.deliver(outcome.report, std::nullopt);
}

}  // namespace footfall::cli
