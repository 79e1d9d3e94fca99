#include "recorders/intel_pt.h"

#include <unistd.h>

#include "base/output.h"
#include "base/text.h"
#include "capture/pt/encoder.h"
#include "capture/pt/recorder.h"
#include "recorders/msr_trace.h"

namespace footfall {

TraceFiles::TraceFiles(const RunRequest& request, const RunMetadata& metadata)
    : prefix_(request.branches ? request.branches->prefix : std::nullopt) {
  if (request.recording) file_.emplace(*request.recording, catalog_, metadata);
}

void TraceFiles::add(const ffr::TracePart& part) {
  if (file_) file_->writer().hardware_trace(part);
  if (prefix_) collector_.read_records(part.preamble, part.records, header_);
}

RunOutcome TraceFiles::finish(const RunMetadata& metadata, const std::string& maps,
                              Losses& losses) {
  RunOutcome outcome;
  if (file_) file_->finish(metadata, losses, outcome);
  if (const pt::Trace* trace = collector_.finish(header_); trace != nullptr && prefix_) {
    outcome.recorded_bytes += pt::write_simple_pt(*trace, *prefix_);
    replace_file(*prefix_ + ".cpuid", pt::Pmu().report());
    replace_file(*prefix_ + ".maps", maps);
    losses.add_all(reading_losses_.list());
  }
  outcome.report.metadata = metadata;
  outcome.report.losses = losses.list();
  return outcome;
}

RunOutcome record_intel_pt(Run& run) {
  constexpr int kWaitMilliseconds = 100;
  const RunRequest& request = run.request;
  const BranchRequest branches = request.branches.value_or(BranchRequest{});
  pt::Recorder recorder(pt::Pmu(), branches.hardware, branches.choice);
  std::optional<MsrTrace> msrs;
  if (branches.traces_msrs) msrs.emplace();
  const FlowChoice choice = decoder_filter(branches.choice);
  std::optional<TraceFiles> files;
  const auto take = [&](std::string_view records) {
    if (files) files->add({choice, recorder.preamble(), records});
  };
  std::string maps;
  const auto open = [&] {
    recorder.open(run.program.pid());
    files.emplace(request, run.metadata);
    take("");
    if (branches.hardware.enumerates) maps = pt::Recorder::enumerate(take);
  };
  run.start({.wrapper = {}, .variables = {}, .on_fork = open}, /*watches_children=*/false);

  while (run.goes_on()) {
    recorder.wait(run.descriptors(), kWaitMilliseconds);
    recorder.drain(take);
  }
  recorder.set_enabled(false);
  recorder.drain(take);
  const size_t wrapped = recorder.copy_rings(take);

  run.note_interruption();
  run.end("recorded");
  RunOutcome outcome = files ? files->finish(run.metadata, maps, run.losses) : RunOutcome{};
  if (wrapped > 0)
    outcome.notes.push_back(counted(wrapped, "ring") +
                            " wrapped, so only the end of the trace is kept");
  if (recorder.gaps() > 0)
    request.input.warn("the trace has " + counted(recorder.gaps(), "gap") +
                       ", where a buffer was full");
  if (branches.prints_registers)
    outcome.notes.push_back("--print-regs: the kernel does not let the registers be read. " +
                            recorder.describe());
  if (msrs) outcome.notes.push_back(msrs->save(msr_trace_path(request)));
  return outcome;
}

}  // namespace footfall
