#include "recorders/instrumented.h"

#include "base/progress.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "capture/pt/encoder.h"
#include "compat/profiler_files.h"
#include "memory/pipeline.h"
#include "metadata/credentials.h"
#include "model/block_expander.h"
#include "recorders/engines.h"
#include "recorders/execution_tee.h"
#include "recorders/msr_trace.h"
#include "selection/execution_selector.h"
#include "selection/flow_selector.h"
#include "selection/instruction_limiter.h"
#include "selection/watch_selector.h"
#include "symbols/source_files.h"

namespace footfall {

RunOutcome record_instrumented(Run& run) {
  constexpr uint64_t kBusyAccesses = 100'000;  // between two looks at the progress
  constexpr std::chrono::seconds kLongRun(10);
  const RunRequest& request = run.request;
  RunMetadata& metadata = run.metadata;
  Losses& losses = run.losses;
  const Engine capture = choose_engine(request, metadata);
  const InputOptions& options = request.input;
  const BranchRequest branches = request.branches.value_or(BranchRequest{});
  std::optional<MsrTrace> msrs;
  if (branches.traces_msrs) msrs.emplace();
  if (!request.branches) metadata.costs = kept_costs(options.warn);
  const bool simulates = request.analyse || request.profiler;
  MemoryOptions memory = request.memory;
  // A sample has no reuse distances or working sets.
  memory.wants_small_scales &= !request.watch.is_sampled;
  const MemoryConfig config = simulates ? memory_config(memory, metadata, options) : MemoryConfig{};
  Catalog catalog;
  for (const std::string& name : options.wrappers) catalog.wrappers[name] = false;
  ExecutionTee tee;
  std::optional<pt::Encoder> encoder;
  if (branches.prefix) tee.add(encoder.emplace(*branches.prefix, branches.hardware));

  ThreadPool pool(options.threads());
  std::optional<MemoryPipeline> analysis;
  if (request.analyse) {
    analysis.emplace(config, catalog, pool);
    tee.add(analysis->executions());
  }
  // Bursts are measured by their predicted time, so they need the whole analysis in any case.
  std::optional<MemoryPipeline> pace_maker;
  if (request.watch.is_sampled && (!analysis || !config.explains)) {
    MemoryOptions usual;
    usual.wants_small_scales = false;
    pace_maker.emplace(memory_config(usual, metadata, options), catalog, pool);
    tee.add(pace_maker->executions());
  }
  std::optional<RecordingFile> file;
  if (request.recording) file.emplace(*request.recording, catalog, metadata);
  ffr::Writer* const writer = file ? &file->writer() : nullptr;
  if (file) tee.add(file->writer());
  std::optional<ProfilerFiles> files;
  std::optional<BlockExpander> files_expander;
  if (request.profiler) {
    files.emplace(*request.profiler, config, catalog, losses);
    tee.add(files_expander.emplace(*files));
  }

  ExecutionSelector selector(options.selection, catalog, tee);
  ExecutionConsumer* consumer =
      options.selection.is_everything() ? static_cast<ExecutionConsumer*>(&tee) : &selector;
  FlowSelector flow_selector(branches.choice, tee);
  if (!branches.choice.is_everything()) consumer = &flow_selector;
  std::optional<InstructionLimiter> limiter;
  if (request.profiler && request.profiler->enable_instruction_threshold) {
    consumer = &limiter.emplace(request.profiler->instruction_threshold, *consumer);
  }

  const bool sees_all = consumer == &tee && !request.watch.has_gaps();
  const bool may_run_natively = metadata.engine == "native" && !request.branches &&
                                request.isa.value_or(ProgramIsa::kHost) == ProgramIsa::kHost;
  const bool samples_faults = consumer == &tee && !config.tlb.is_page_size_fixed;
  std::optional<MemoryPipeline>& meters = pace_maker ? pace_maker : analysis;
  WatchSelector watch(request.watch,
                      {options.selection.start_paused,
                       may_run_natively,
                       samples_faults,
                       {.ns_per_access = [&] { return meters->ns_per_access(); },
                        .ns_per_work = [&] { return meters->ns_per_work(); },
                        .cache_fills = [&] { return meters->cache_fills(); },
                        .due_faults_met = [&] { return meters->due_faults_met(); },
                        .survey_progress = [&] { return meters->survey_progress(); },
                        .survey_need = [&] { return meters->survey_need(); }}},
                      *consumer, losses);
  const auto start = std::chrono::system_clock::now();

  Progress progress(options.show_progress);
  const auto warn = [&](const std::string& text) {
    progress.clear();
    options.warn(text);
  };
  bool said_write_failed = false;
  uint64_t accesses_shown = 0;
  const auto tick = [&] {
    for (size_t left = request.branches ? 0 : run.program.take_toggles(); left > 0; --left)
      warn(watch.toggle() ? "SIGUSR1 has started the watching"
                          : "SIGUSR1 has stopped the watching");
    if (file && !writer->failure().empty() && !std::exchange(said_write_failed, true)) {
      warn(writer->failure() + "; the program runs on");
    }
    if (request.branches || !progress.due()) return progress.is_shown();
    // A program that is all but idle may be waiting at a prompt, where the line would be in the
    // way.
    const uint64_t accesses = analysis ? analysis->accesses_seen() : file ? writer->accesses() : 0;
    if (accesses - std::exchange(accesses_shown, accesses) < kBusyAccesses) {
      progress.clear();
    } else {
      const bool is_long = metadata.selection.empty() && may_run_natively &&
                           std::chrono::system_clock::now() - start > kLongRun;
      progress.show((watch.pacer() != nullptr ? counted(watch.pacer()->bursts(), "burst")
                                              : short_count(accesses) + " accesses") +
                    (file ? ", " + short_bytes(writer->bytes_written()) + " written" : "") +
                    (is_long ? "; --quick samples a run far faster" : ""));
    }
    return progress.is_shown();
  };
  const auto has_enough = [&] {
    return ((request.stop_at_limit || request.attach()) && selector.reached_limit()) ||
           (limiter && limiter->is_reached());
  };
  CountReader read_counts;
  if (analysis && sees_all) read_counts = std::bind_front(&MemoryPipeline::read_counts, &*analysis);
  const auto storable = [&](std::vector<std::string> command) {
    return metadata.shows_credentials ? command : hide_credentials(std::move(command));
  };
  const CaptureResult result = capture(
      run.program,
      {request.search_paths, has_enough, tick, warn, read_counts, request.branches.has_value(),
       request.branches || request.recording || config.instruction_cache, storable,
       request.isa.value_or(ProgramIsa::kHost), branches.prefix.has_value(), request.attach(),
       std::bind_front(&WatchSelector::poll, &watch), may_run_natively},
      catalog, watch, losses);
  progress.clear();
  for (const SelectionWarning& one : selector.warnings()) options.warn(one.sentence);
  if (watch.was_toggled()) metadata.selection.emplace_back("SIGUSR1");
  if (BurstPacer* const pacer = watch.pacer())
    metadata.bursts = {pacer->bursts(), pacer->counted_share(BurstPacer::Clock::now())};
  if (const std::optional<std::string> sentence = watch.warning()) options.warn(*sentence);
  for (const auto& [name, sentence] : unmet_wrappers(catalog)) options.warn(sentence);

  for (const std::string& sentence : flow_selector.warnings()) options.warn(sentence);
  // So that even an empty recording says what it is.
  if (file && request.branches && !flow_selector.has_traced())
    writer->begin_image({.command = {}, .is_branch_trace = true}, nullptr)->finish();

  RunOutcome outcome;
  outcome.failed = result.failed;
  if (request.recording) outcome.report.recording = *request.recording;
  metadata.exit_status = result.exit_status;
  metadata.crashes = result.crashes;
  if (!request.branches)
    metadata.system_time = {result.system_time.ns, result.system_time.busy_threads,
                            result.system_time.has_outside_source};
  metadata.exits = group_exits(result.processes);
  if (files) {
    outcome.notes = files->notes();
    outcome.failed |= files->has_failed();
  }
  if (limiter && limiter->is_reached()) {
    metadata.selection.push_back("instruction_threshold=" +
                                 std::to_string(limiter->instructions()));
    outcome.notes.push_back("the program was ended at the threshold of " +
                            counted(limiter->instructions(), "instruction"));
  }
  metadata.source_digests = digests_of_sources(catalog, start);
  if (file) file->finish(metadata, losses, outcome);
  if (encoder) outcome.recorded_bytes += encoder->finish();
  if (msrs) outcome.notes.push_back(msrs->save(msr_trace_path(request)));
  if (analysis)
    add_memory_results(config, catalog, analysis->finish(), metadata, outcome.report, losses);
  return outcome;
}

}  // namespace footfall
