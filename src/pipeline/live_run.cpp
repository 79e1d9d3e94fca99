#include "pipeline/live_run.h"

#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <utility>

#include "analysis/selection/execution_selector.h"
#include "analysis/selection/flow_selector.h"
#include "analysis/selection/instruction_limiter.h"
#include "base/crew.h"
#include "base/output.h"
#include "base/progress.h"
#include "base/recording_file.h"
#include "base/text.h"
#include "capture/pt/encoder.h"
#include "capture/valgrind/capture.h"
#include "capture/valgrind/recorder.h"
#include "formats/ffr/writer.h"
#include "metadata/credentials.h"
#include "metadata/documents.h"
#include "model/block_expander.h"
#include "pipeline/execution_tee.h"
#include "pipeline/exit_statuses.h"
#include "pipeline/memory_pipeline.h"
#include "pipeline/msr_trace.h"
#include "pipeline/profiler_files.h"
#include "pipeline/source_files.h"

namespace footfall {

namespace {

constexpr uint64_t kBusyAccesses = 100'000;  // between two looks at the progress

std::string recorder_path() { return helper_path("footfall-recorder"); }

}  // namespace

RunMetadata metadata_of(const RunRequest& request) {
  RunMetadata metadata = metadata_of_run(request.command, environ, request.environment);
  metadata.selection =
      request.branches ? request.branches->words : describe(request.analysis.selection);
  if (request.build_dir) metadata.build = build_of_run(*request.build_dir, request.environment);
  return metadata;
}

std::string msr_trace_path(const RunRequest& request) {
  const bool has_prefix = request.branches && request.branches->prefix;
  return (has_prefix ? request.branches->prefix : request.recording).value_or("ptout") + ".trace";
}

void conclude_recording(ffr::Writer& writer, const RunMetadata& metadata, Losses& losses,
                        RunOutcome& outcome) {
  writer.finish(to_stored_json(metadata), losses);
  outcome.recorded_accesses = writer.accesses();
  outcome.recorded_bytes += writer.bytes_written();
  if (writer.failure().empty()) return;
  losses.add("cut-file", writer.failure() + "; the recording stops there");
  outcome.failed = true;
}

LiveRun::LiveRun(RunRequest request)
    : request_(std::move(request)), metadata_(metadata_of(request_)), program_(request_.command) {
  check_recordable(recorder_path(), request_.command[0]);
}

RunOutcome LiveRun::run() {
  const AnalysisOptions& options = request_.analysis;
  const BranchRequest branches = request_.branches.value_or(BranchRequest{});
  std::optional<MsrTrace> msrs;
  if (branches.traces_msrs) msrs.emplace();
  Catalog catalog;
  ExecutionTee tee;
  std::optional<pt::Encoder> encoder;
  if (branches.prefix) tee.add(encoder.emplace(*branches.prefix, branches.hardware));

  Crew crew(options.threads());
  std::optional<MemoryPipeline> analysis;
  if (request_.analyse) {
    analysis.emplace(memory_config(options, metadata_.machine.value_or(Machine{})), catalog, crew);
    tee.add(analysis->executions());
  }
  Descriptor file;
  std::optional<ffr::Writer> writer;
  if (request_.recording) {
    file = create_recording(*request_.recording);
    const auto output = [&](std::string_view bytes) {
      write_all(file.get(), bytes, *request_.recording);
    };
    tee.add(writer.emplace(catalog, to_stored_json(metadata_), output, ffr::Writer::Limits{}));
  }
  Losses losses;
  std::optional<ProfilerFiles> files;
  std::optional<BlockExpander> files_expander;
  if (request_.profiler) {
    files.emplace(*request_.profiler, memory_config(options, metadata_.machine.value_or(Machine{})),
                  catalog, losses);
    tee.add(files_expander.emplace(*files));
  }

  ExecutionSelector selector(options.selection, catalog, tee);
  ExecutionConsumer* consumer =
      options.selection.is_everything() ? static_cast<ExecutionConsumer*>(&tee) : &selector;
  FlowSelector flow_selector(branches.choice, tee);
  if (!branches.choice.is_everything()) consumer = &flow_selector;
  std::optional<InstructionLimiter> limiter;
  if (request_.profiler && request_.profiler->enable_instruction_threshold) {
    consumer = &limiter.emplace(request_.profiler->instruction_threshold, *consumer);
  }

  Progress progress(options.show_progress);
  const auto warn = [&](const std::string& text) {
    progress.clear();
    options.warn(text);
  };
  bool said_write_failed = false;
  uint64_t accesses_shown = 0;
  const auto tick = [&] {
    if (writer && !writer->failure().empty() && !std::exchange(said_write_failed, true)) {
      warn(writer->failure() + "; the program runs on");
    }
    if (request_.branches || !progress.due()) return progress.is_shown();
    // A program that is all but idle may be waiting at a prompt, where the line would be in the
    // way.
    const uint64_t accesses = analysis ? analysis->accesses_seen() : writer->accesses();
    if (accesses - std::exchange(accesses_shown, accesses) < kBusyAccesses) {
      progress.clear();
    } else {
      progress.show(short_count(accesses) + " accesses" +
                    (writer ? ", " + short_bytes(writer->bytes_written()) + " written" : ""));
    }
    return progress.is_shown();
  };
  const auto has_enough = [&] {
    return (request_.stop_at_limit && selector.reached_limit()) ||
           (limiter && limiter->is_reached());
  };
  CountReader read_counts;
  if (analysis && consumer == &tee)
    read_counts = std::bind_front(&MemoryPipeline::read_counts, &*analysis);
  const auto storable = [this](std::vector<std::string> command) {
    return metadata_.shows_credentials ? command : hide_credentials(std::move(command));
  };
  const auto start = std::chrono::system_clock::now();
  const CaptureResult result =
      capture(program_,
              {recorder_path(), request_.search_paths, has_enough, tick, warn, read_counts,
               request_.branches.has_value(), request_.branches || request_.recording, storable},
              catalog, *consumer, losses);
  progress.clear();
  for (const Disappointment& one : selector.disappointments()) options.warn(one.sentence);

  for (const std::string& sentence : flow_selector.disappointments()) options.warn(sentence);
  // So that even an empty recording says what it is.
  if (writer && request_.branches && !flow_selector.has_traced())
    writer->begin_image({.command = {}, .is_branch_trace = true}, nullptr)->finish();

  RunOutcome outcome;
  outcome.failed = result.failed;
  metadata_.exit_status = result.exit_status;
  metadata_.crashes = result.crashes;
  metadata_.exits = group_exits(result.processes);
  if (files) {
    outcome.notes = files->notes();
    outcome.failed |= files->has_failed();
  }
  if (limiter && limiter->is_reached()) {
    metadata_.selection.push_back("instruction_threshold=" +
                                  std::to_string(limiter->instructions()));
    outcome.notes.push_back("the program was ended at the threshold of " +
                            counted(limiter->instructions(), "instruction"));
  }
  metadata_.source_digests = digests_of_sources(catalog, start);
  if (writer) conclude_recording(*writer, metadata_, losses, outcome);
  if (encoder) outcome.recorded_bytes += encoder->finish();
  if (msrs) outcome.notes.push_back(msrs->save(msr_trace_path(request_)));
  outcome.report.metadata = metadata_;
  outcome.report.losses = losses.list();
  if (analysis) analysis->finish(outcome.report);
  note_exit_statuses(outcome.report, 0, *metadata_.exits);
  return outcome;
}

int LiveRun::wait_for_program() {
  const int status = program_.pid() > 0 ? program_.wait() : 0;
  return metadata_.exit_status.value_or(status);
}

}  // namespace footfall
