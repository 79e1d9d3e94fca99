// `footfall record --branches`: the choice of an engine, and of the files to write.
#include <fmt/format.h>
#include <unistd.h>
#include <set>
#include "base/text.h"
#include "capture/launch/program.h"
#include "capture/pt/recorder.h"
#include "cli/program_command.h"
#include "formats/pt/simple_pt_files.h"
#include "recorders/trace_holder.h"

namespace footfall::cli {

namespace {

constexpr uint64_t kHoldersRingBytes = 2 << 20;  // as simple-pt's
constexpr std::string_view kNoPmu =
    "the kernel has no intel_pt PMU, which takes an Intel processor and, in a virtual machine, a "
    "host that passes it on";

bool conclude_branches(const RunRequest& request, const BranchRequest& branches,
                       const RunOutcome& outcome, const Outputs& outputs, std::string_view engine) {
  for (const std::string& note : outcome.notes) say("note: " + note);
  const std::optional<std::string> written =
      request.recording ? request.recording : branches.prefix;
  if (!outputs.quiet && !outcome.failed) {
    say(written ? fmt::format("recorded {} of branches {}; next: footfall branches {}",
                              short_bytes(outcome.recorded_bytes), engine, shell_words({*written}))
                : fmt::format("traced {}; --dont-dump keeps nothing", engine));
  }
  return outputs.deliver(outcome.report, std::nullopt);
}

int use_holder(const RunRequest& request, const BranchRequest& branches, const OptionSet& options,
               const Outputs& outputs) {
  if (branches.traces_msrs)
    say("note: --msr-trace: it follows one program's recording, so nothing is written for a trace "
        "that stays on");
  if (!branches.enables) {
    for (const Option& declared : options.all()) {
      const std::string option = declared.name();
      if ((declared.group != kBranchOptions && option != "--all-cpus") || !options.has(option))
        continue;
      if (!std::set<std::string>{"--dump", "--disable", "--prefix", "--dont-dump", "--msr-trace",
                                 "--keep", "--reload", "--force"}
               .contains(option))
        say("note: " + option + ": the trace has the settings that --enable was given");
    }
    const RunOutcome outcome = ask_trace_holder(request, branches.dumps, branches.disables);
    return !branches.dumps ||
                   (conclude_branches(request, branches, outcome, outputs, "with Intel PT") &&
                    !outcome.failed)
               ? 0
               : kOwnFailure;
  }
  if (branches.prints_registers)
    say("note: --print-regs: " +
        pt::Recorder(pt::Pmu(), branches.hardware, branches.choice).describe());
  const pid_t holder = start_trace_holder(branches);
  if (!outputs.quiet)
    say(fmt::format(
        "Intel PT is on, held by process {}; --dump saves its rings, and --disable ends it",
        holder));
  if (request.command.empty()) return 0;
  Program program(request.command);
  program.start({});
  return program.wait();
}

}  // namespace

int record_branches(RunRequest request, BranchRequest branches,
                    const std::optional<std::string>& path, const OptionSet& options,
                    const Outputs& outputs) {
  const bool asks_holder = branches.dumps || branches.disables;
  if (asks_holder && (branches.enables || !request.command.empty()))
    throw UsageError("--dump and --disable take no program, and come after --enable");
  const bool chosen = request.engine || request.isa;
  const bool has_pmu = pt::Pmu().is_there();
  if (request.engine == EngineChoice::kPt && !has_pmu)
    throw Error(fmt::format("--engine pt: {}. --engine native works without", kNoPmu));
  if (!chosen && has_pmu) request.engine = EngineChoice::kPt;
  const bool is_hardware = request.engine == EngineChoice::kPt;
  if (is_hardware && request.isa)
    throw UsageError("--isa would have no effect: under Intel PT the program runs as it is");
  if (!is_hardware &&
      (asks_holder || branches.omits_user || (branches.enables && request.command.empty()))) {
    throw Error(
        fmt::format("{} needs Intel PT, and {}; instrumentation traces a program's user space from "
                    "its start to its end",
                    branches.omits_user ? "--no-user" : "a trace that stays on",
                    chosen ? "--engine or --isa asks for instrumentation" : kNoPmu));
  }

  pt::RecordOptions& hardware = branches.hardware;
  // The kernel's part could not be decoded without its code.
  hardware.traces_kernel = is_hardware && !branches.omits_kernel &&
                           (branches.omits_user || ::access("/proc/kcore", R_OK) == 0);
  hardware.traces_user = !branches.omits_user;
  hardware.follows_all = request.follows_all || branches.enables;
  hardware.enumerates |= hardware.follows_all;
  if (branches.enables && !hardware.ring_bytes) hardware.ring_bytes = kHoldersRingBytes;

  if (branches.prefix) request.recording = path;
  if (branches.writes_nothing) {
    request.recording.reset();
    branches.prefix.reset();
  }
  const bool writes_now =
      !is_hardware || !(branches.enables || (branches.disables && !branches.dumps));
  if (path && (branches.writes_nothing || !writes_now))
    throw UsageError("--output would have no effect, since this call writes no trace");
  if (request.build_dir && !request.recording)
    throw UsageError("--build-dir would have no effect: only a .ffr file keeps it");
  if (branches.prefix) check_recording_output(*branches.prefix + ".sideband", {});
  if (asks_holder && request.recording) check_recording_output(*request.recording, {});
  if (!asks_holder && (!branches.enables || !request.command.empty()))
    check_command(request.command, outputs, request.recording);
  resolve_places(branches, request.command.empty() ? "" : find_program(request.command[0]),
                 request.search_paths);
  const Descriptor claim =
      branches.prefix && writes_now ? claim_simple_pt_prefix(*branches.prefix) : Descriptor();
  request.branches = branches;
  // The notes come even with --quiet, since otherwise an option would seem to have worked.
  for (const std::string& note : notes_on_options(options, branches, is_hardware))
    say("note: " + note);
  if (is_hardware && (asks_holder || branches.enables))
    return use_holder(request, branches, options, outputs);

  const bool lacks_kernel = !hardware.traces_kernel && !branches.omits_kernel;
  const char* const engine =
      !is_hardware
          ? (chosen ? "by instrumentation" : "by instrumentation, as there is no Intel PT here")
      : lacks_kernel ? "with Intel PT (not the kernel's, since /proc/kcore cannot be read)"
                     : "with Intel PT";
  return run_program(request, outputs, [&](const RunOutcome& outcome) {
    return conclude_branches(request, branches, outcome, outputs, engine);
  });
}

}  // namespace footfall::cli
