#include "cli/common_options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"

namespace footfall::cli {

namespace {

constexpr const char* kPart = "Part of the run";
constexpr const char* kSimulation = "Simulation";

Option search_path_option(std::string group, std::string help, std::vector<std::string>& folders) {
  return {std::move(group), "--search-path", "DIR", std::move(help), [&](const std::string& value) {
            if (!is_folder(value)) throw UsageError("--search-path: " + value + " is not a folder");
            folders.push_back(value);
          }};
}

}  // namespace

size_t parse_choice(std::string_view option, const std::string& value,
                    const std::vector<std::string_view>& choices) {
  const auto found = std::ranges::find(choices, lower_case(value));
  if (found != choices.end()) return found - choices.begin();
  throw UsageError(
      fmt::format("{}: '{}' is not one of {}", option, value, fmt::join(choices, ", ")));
}

void add_report_options(Options& options, Outputs& outputs,
                        const std::vector<std::string_view>& formats) {
  options.push_back(
      choice_option<Format>({"Output", "--format", fmt::format("{}", fmt::join(formats, "|")),
                             "The format, where no file suffix gives it"},
                            formats, outputs.format));
  options.push_back({"Output", "--top", "N", "Rows of each table (text: 4; JSON: all)",
                     [&](const std::string& value) { outputs.top = count_of("--top", value); }});
}

void add_strictness_options(Options& options, Outputs& outputs) {
  options.push_back({"Output", "-q,--quiet", "", "Print only warnings and errors on standard error",
                     [&](const std::string&) { outputs.quiet = true; }});
  options.push_back({"Output", "--strict", "", "Fail if anything was dropped, cut or guessed",
                     [&](const std::string&) { outputs.strict = true; }});
}

Option line_size_option(AnalysisOptions& analysis, std::string group) {
  return {std::move(group), "--line-size", "BYTES", "A power of two (default: 64)",
          [&](const std::string& value) { analysis.line_size = parse_line_size(value); }};
}

Option jobs_option(AnalysisOptions& analysis, std::string group) {
  return {
      std::move(group), "--jobs", "N", "Threads that work (default: one for each core)",
      [&](const std::string& value) { analysis.jobs = count_of("--jobs", value, 1, UINT32_MAX); }};
}

void add_cache_options(Options& options, AnalysisOptions& analysis) {
  options.push_back({kSimulation, "--cache", "LEVELS",
                     "As L1=32K:8,L2=1M:16:shared (default: the machine's)",
                     [&](const std::string& value) { analysis.caches = parse_caches(value); }});
  options.push_back(line_size_option(analysis, kSimulation));
}

void add_input_options(Options& options, AnalysisOptions& analysis) {
  options.push_back(
      {"Input",
       "--input-format",
       "NAME",
       "If content cannot tell: din, ramulator, text-hex...",
       [&](const std::string& value) { analysis.input_format = parse_input_format(value); },
       {kInputFormatNames.begin(), kInputFormatNames.end()}});
  options.push_back(jobs_option(analysis, "Input"));
}

void add_simulation_options(Options& options, AnalysisOptions& analysis) {
  add_cache_options(options, analysis);
  options.push_back({kSimulation, "--tlb", "SHAPE", "ENTRIES:WAYS[:PAGE] (default: 2048:8:4K)",
                     [&](const std::string& value) { analysis.tlb = parse_tlb(value); }});
  options.push_back({kSimulation, "--basic", "",
                     "Leave out objects, causes and findings, for speed",
                     [&](const std::string&) { analysis.is_basic = true; }});
}

void add_part_options(Options& options, Selection& selection) {
  options.push_back(
      {kPart, "--skip", "N", "Leave out each process's first N accesses",
       [&](const std::string& value) { selection.skip = count_of("--skip", value); }});
  options.push_back(
      {kPart, "--warmup", "N", "Then simulate N without counting them",
       [&](const std::string& value) { selection.warmup = count_of("--warmup", value); }});
  options.push_back(
      {kPart, "--limit", "N", "Then count N, and leave out the rest",
       [&](const std::string& value) { selection.limit = count_of("--limit", value, 1); }});
  options.push_back({kPart, "--start-paused", "", "Wait for footfall_recording_start()",
                     [&](const std::string&) { selection.start_paused = true; }});
  options.push_back(repeatable({kPart, "--only-function", "NAME", "Count only it and its callees",
                                [&](const std::string& value) {
                                  if (value.empty())
                                    throw UsageError("--only-function: the name is empty");
                                  selection.functions.push_back(value);
                                }}));
}

void add_binary_options(Options& options, const char* group, BinaryPlaces& binaries) {
  options.push_back(repeatable(
      {group, "--elf", "FILE", "A binary that the input ran", [&](const std::string& value) {
         std::error_code ignored;
         const size_t at =
             std::filesystem::exists(value, ignored) ? value.npos : value.rfind("@0x");
         const std::string path = value.substr(0, at);
         if (!std::filesystem::is_regular_file(path, ignored))
           throw UsageError("--elf: " + value + " is not a file");
         binaries.files.push_back(path);
         if (at == value.npos) return;
         const char* const end = value.data() + value.size();
         const auto [stop, error] = std::from_chars(&value[at + 3], end, binaries.starts[path], 16);
         if (error != std::errc() || stop != end)
           throw UsageError("--elf: write where it was loaded as in app@0x555555554000");
       }}));
  options.push_back(
      repeatable(search_path_option(group, "Also look here for binaries", binaries.folders)));
}

Option sideband_option(std::string group, BranchOptions& branches) {
  return repeatable({std::move(group), "--sideband", "FILE", "simple-pt's, if not beside the trace",
                     [&](const std::string& value) { branches.sidebands.push_back(value); }});
}

void add_profile_options(Options& options, ProfileOptions& profile) {
  constexpr const char* kGroup = "Sampled profiles";
  options.push_back({kGroup, "-e,--event", "NAME", "The event, or counter, to weigh by",
                     [&](const std::string& value) { profile.event = value; }});
  add_binary_options(options, kGroup, profile.binaries);
  options.push_back(choice_option<xctrace::LeafRule>(
      {kGroup, "--leaf-addresses", "HOW", "xctrace's: auto (default), keep, correct"},
      {"auto", "keep", "correct"}, profile.leaves));
}

void add_timeline_options(Options& options, TimelineOptions& timeline) {
  constexpr const char* kGroup = "Timelines";
  const auto add_bound = [&](const char* name, const char* help, std::optional<int64_t>& bound) {
    options.push_back(
        {kGroup, name, "TIME", help, [name, &bound, &timeline](const std::string& value) {
           bound = time_of(name, value);
           if (timeline.since_ns.value_or(0) < 0 ||
               timeline.since_ns.value_or(0) >= timeline.until_ns.value_or(INT64_MAX))
             throw UsageError("--since must be 0 or more, and before --until");
         }});
  };
  add_bound("--since", "From so long after the first event, as 1.5s", timeline.since_ns);
  add_bound("--until", "Up to so long after the first event", timeline.until_ns);
  options.push_back(repeatable(
      {kGroup, "--clock-offset", "PATH=TIME", "Shift the traces under PATH",
       [&](const std::string& value) {
         const size_t equals = value.rfind('=');
         if (equals == value.npos)
           throw UsageError("--clock-offset: write it as in traces/host2=-1.5ms");
         timeline.clock_offsets.emplace_back(value.substr(0, equals),
                                             time_of("--clock-offset", value.substr(equals + 1)));
       }}));
}

void add_filter_options(Options& options, Selection& selection) {
  options.push_back(
      {kPart, "--pid", "PID", "Leave out every other process",
       [&](const std::string& value) { selection.pid = count_of("--pid", value, 0, UINT32_MAX); }});
  options.push_back(
      {kPart, "--thread", "TID", "Leave out every other thread", [&](const std::string& value) {
         selection.thread = count_of("--thread", value, 0, UINT32_MAX);
       }});
}

Option environment_option(EnvironmentPolicy& policy) {
  return choice_option<EnvironmentPolicy>(
      {"Program", "--env", "WHICH", "Variables to keep: minimal (default), safe, all"},
      {"minimal", "safe", "all"}, policy);
}

void add_program_options(Options& options, RunRequest& request) {
  options.push_back({kPart, "--stop-at-limit", "", "End the program at --limit, with status 0",
                     [&](const std::string&) { request.stop_at_limit = true; }});
  options.push_back(environment_option(request.environment));
  options.push_back({"Program", "--build-dir", "DIR", "Keep what the Makefiles in DIR say",
                     [&](const std::string& value) { request.build_dir = value; }});
  options.push_back(repeatable(
      search_path_option("Program", "Also look here for debug files", request.search_paths)));
}

void connect_to_terminal(AnalysisOptions& analysis, const Outputs& outputs) {
  analysis.show_progress = !outputs.quiet;
  analysis.warn = [](const std::string& text) { say("warning: " + text); };
}

}  // namespace footfall::cli
