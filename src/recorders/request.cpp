#include "recorders/request.h"

#include <unistd.h>
#include "formats/perf/running_process.h"
#include "metadata/documents.h"
#include "selection/options.h"

namespace footfall {

Option environment_option(EnvironmentPolicy& policy) {
  return choice_option<EnvironmentPolicy>({"Program", "--env", "WHICH",
                                           "Which environment variables to store: minimal (the "
                                           "default), safe, or all, which also stores credentials"},
                                          {"minimal", "safe", "all"}, policy);
}

void add_program_options(OptionSet& options, RunRequest& request) {
  options.add(flag_option(
      {kPartOptions, "--stop-at-limit", "", "End the program at --limit, with status 0"},
      request.stop_at_limit));
  options.add(environment_option(request.environment));
  options.add(text_option({"Program", "--build-dir", "DIR",
                           "Store the compilers, flags and targets that the Makefiles in DIR name"},
                          request.build_dir));
  options.add(
      search_path_option("Program", "Also look here for debug files", request.search_paths));
  options.add(wrapper_option("Program", request.input));
  options.needs("--stop-at-limit", "--limit", "--stop-at-limit needs --limit");
}

void add_engine_options(OptionSet& options, RunRequest& request, bool offers_pt) {
  std::vector<std::string_view> engines = {"native", "valgrind"};
  if (offers_pt) engines.emplace_back("pt");
  options.add(choice_option<EngineChoice>(
      {"Program", "--engine", "WHICH",
       offers_pt
           ? "The recorder: native (default) or valgrind. With --branches, pt chooses Intel PT"
           : "The recorder: native (default) or valgrind"},
      engines, request.engine));
  options.add(choice_option<ProgramIsa>(
      {"Program", "--isa", "LEVEL",
       "The processor that cpuid describes to the program: host (default), x86-64-v2, x86-64-v3 or "
       "x86-64-v4. A fixed level gives the same counts on different machines"},
      {kIsaNames.begin(), kIsaNames.end()}, request.isa));
  add_watch_options(options, request.watch);
  add_burst_options(options, request.watch);
  options.excludes(
      "--attach,--delay,--quick,--burst,--every", "--isa",
      "with {}, the program runs natively at times, where {} cannot change what cpuid says");
}

RunMetadata metadata_of(const RunRequest& request) {
  // The environment of a process that is attached to is not footfall's, and is not read.
  constexpr std::array<const char*, 1> kNoEnvironment{};
  const std::optional<pid_t> attach = request.attach();
  RunMetadata metadata =
      attach ? metadata_of_run(command_of(*attach), kNoEnvironment.data(), request.environment)
             : metadata_of_run(request.command, environ, request.environment);
  metadata.selection =
      request.branches ? request.branches->words : describe(request.input.selection);
  metadata.selection.insert(metadata.selection.begin(), request.watch.words.begin(),
                            request.watch.words.end());
  // A profile is only a sample in any case.
  if (request.sampling) std::erase(metadata.selection, "--attach");
  if (request.watch.is_sampled) metadata.bursts.emplace();
  if (request.build_dir) metadata.build = build_of_run(*request.build_dir, request.environment);
  return metadata;
}

}  // namespace footfall
