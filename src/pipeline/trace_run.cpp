#include "pipeline/trace_run.h"

#include <unistd.h>

#include "base/output.h"
#include "base/recording_file.h"
#include "base/text.h"
#include "capture/pt/encoder.h"
#include "capture/pt/recorder.h"
#include "pipeline/msr_trace.h"

namespace footfall {

FlowChoice left_to_decoder(FlowChoice choice) {
  choice.kept.clear();
  return choice;
}

TraceFiles::TraceFiles(const RunRequest& request, RunMetadata metadata)
    : prefix_(request.branches ? request.branches->prefix : std::nullopt),
      metadata_(std::move(metadata)) {
  if (!request.recording) return;
  file_ = create_recording(*request.recording);
  writer_.emplace(
      catalog_, to_stored_json(metadata_),
      [this, path = *request.recording](std::string_view bytes) {
        write_all(file_.get(), bytes, path);
      },
      ffr::Writer::Limits{});
}

void TraceFiles::add(const ffr::TracePart& part) {
  if (writer_) writer_->hardware_trace(part);
  if (prefix_) collector_.read_records(part.preamble, part.records, header_);
}

RunOutcome TraceFiles::finish(std::optional<int> exit_status, const std::string& maps,
                              Losses& losses) {
  RunOutcome outcome;
  metadata_.exit_status = exit_status;
  if (writer_) conclude_recording(*writer_, metadata_, losses, outcome);
  if (const pt::Trace* trace = collector_.finish(header_); trace != nullptr && prefix_) {
    outcome.recorded_bytes += pt::write_simple_pt(*trace, *prefix_);
    replace_file(*prefix_ + ".cpuid", pt::Pmu().report());
    replace_file(*prefix_ + ".maps", maps);
    for (const Loss& loss : reading_losses_.list()) losses.add(loss.kind, loss.detail, loss.count);
  }
  outcome.report.metadata = metadata_;
  outcome.report.losses = losses.list();
  return outcome;
}

RunOutcome TraceRun::run() {
  constexpr int kWaitMilliseconds = 100;
  constexpr auto kTimeToEnd = std::chrono::seconds(3);
  pt::Recorder recorder(pt::Pmu(), branches_.hardware, branches_.choice);
  std::optional<MsrTrace> msrs;
  if (branches_.traces_msrs) msrs.emplace();
  const FlowChoice choice = left_to_decoder(branches_.choice);
  std::optional<TraceFiles> files;
  const auto take = [&](std::string_view records) {
    if (files) files->add({choice, recorder.preamble(), records});
  };
  std::string maps;
  program_.adopt_orphans();
  program_.start({.wrapper = {}, .variables = {}, .on_fork = [&] {
                    recorder.open(program_.pid());
                    files.emplace(request_, metadata_of(request_));
                    take("");
                    if (branches_.hardware.enumerates) maps = pt::Recorder::enumerate(take);
                  }});

  std::optional<std::chrono::steady_clock::time_point> deadline;
  while (!program_.status() && (!deadline || std::chrono::steady_clock::now() < *deadline)) {
    recorder.wait(program_.signal_fd(), kWaitMilliseconds);
    recorder.drain(take);
    for (const Program::Interruption& interruption : program_.take_signals()) {
      if (interruption.signal == SIGTSTP) std::raise(SIGSTOP);
      if (interruption.signal != SIGTSTP && !deadline)
        deadline = std::chrono::steady_clock::now() + kTimeToEnd;
    }
  }
  recorder.set_enabled(false);
  recorder.drain(take);
  const size_t wrapped = recorder.copy_rings(take);

  Losses losses;
  if (deadline) losses.add("interrupted", "the run was cut short by a signal");
  if (const size_t orphans = program_.orphans(); orphans > 0)
    losses.add("still-running", "a process outlived the program, and is recorded only up to then",
               orphans);
  RunOutcome outcome = files ? files->finish(program_.status(), maps, losses) : RunOutcome{};
  if (wrapped > 0)
    outcome.notes.push_back(counted(wrapped, "ring") +
                            " wrapped, so only the end of the trace is kept");
  if (recorder.gaps() > 0)
    request_.analysis.warn("the trace has " + counted(recorder.gaps(), "gap") +
                           ", where a buffer was full");
  if (branches_.prints_registers)
    outcome.notes.push_back("--print-regs: the kernel keeps the registers to itself. " +
                            recorder.describe());
  if (msrs) outcome.notes.push_back(msrs->save(msr_trace_path(request_)));
  return outcome;
}

}  // namespace footfall
