#include "pipeline/native_run.h"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "base/conveyor.h"
#include "base/output.h"
#include "base/recording_file.h"
#include "capture/perf/child_watcher.h"
#include "capture/perf/running_process.h"
#include "capture/timeline/capture.h"
#include "formats/ffr/writer.h"
#include "formats/perf/record_stream.h"
#include "metadata/documents.h"
#include "pipeline/exit_statuses.h"
#include "pipeline/source_files.h"
#include "runtime/linux/open_event.h"

namespace footfall {

namespace {

// Reading a large library's debug information can hold up the decoding for seconds, so records
// wait here, where there is more room than in the rings.
constexpr size_t kMostWaitingBytes = 256 << 20;
constexpr int kQuietMilliseconds = 100;

struct Round {
  std::string samples;
  TimelineRound timeline;

  bool is_overdue() const { return samples.size() + timeline.ring_bytes() > kMostWaitingBytes; }
};

// From the sampler's records to the file, and to the timeline if there is one.
class Profiling final : SampleSink {
 public:
  Profiling(const Sampler& sampler, const BinaryPlaces& places, SampleCatalog& catalog,
            std::vector<SampleSink*> sinks, Losses& losses)
      : sinks_(std::move(sinks)),
        losses_(losses),
        decoder_(sampler.header(), sampler.live_events(), places, catalog, *this, losses),
        stream_(sampler.header(), false, decoder_) {
    if (sampler.live_events().samples_counters) {
      catalog.note(
          "This kernel cannot read counters at a sample of an inherited event (Linux 6.12 can), "
          "so each counter was sampled by itself, and its counts are estimates.");
    }
  }

  void describe(pid_t process) { describe_process(process, decoder_); }

  void decode(std::string& records) {
    for (std::string_view rest = records; !rest.empty();) {
      perf::Fields fields(rest, false);
      const std::string_view record = rest.substr(0, perf::RecordHeader(fields).size);
      stream_.add(record, 0);
      rest.remove_prefix(record.size());
    }
    records.clear();
    stream_.end_round();
  }

  // Returns the number of samples.
  uint64_t finish(const Sampler::Totals& totals) {
    stream_.finish("", totals.lost, losses_);
    decoder_.finish(totals.counts);
    return samples_;
  }

 private:
  void add(const Sample& sample) override {
    samples_ += sample.is_counters_only ? 0 : 1;
    for (SampleSink* sink : sinks_) sink->add(sample);
  }

  std::vector<SampleSink*> sinks_;
  Losses& losses_;
  SampleDecoder decoder_;
  perf::RecordStream stream_;
  uint64_t samples_ = 0;
};

}  // namespace

NativeRun::NativeRun(RunRequest request, NativeRequest native)
    : request_(std::move(request)), native_(std::move(native)), program_(request_.command) {
  // The environment of a process that is attached to is not footfall's, and is not read.
  constexpr std::array<const char*, 1> kNoEnvironment{};
  metadata_ =
      attach_ ? metadata_of_run(command_of(*attach_), kNoEnvironment.data(), request_.environment)
              : metadata_of_run(request_.command, environ, request_.environment);
  if (request_.build_dir) metadata_.build = build_of_run(*request_.build_dir, request_.environment);
}

bool NativeRun::goes_on() {
  constexpr auto kTimeToObey = std::chrono::seconds(3);
  const auto now = std::chrono::steady_clock::now();
  for (const Program::Interruption& interruption : program_.take_signals()) {
    if (interruption.signal == SIGTSTP) std::raise(SIGSTOP);
    if (interruption.signal != SIGTSTP && !interrupted_at_) interrupted_at_ = now;
  }
  if (program_.status()) return false;
  if (attach_) return !interrupted_at_ && is_running(*attach_);
  return !interrupted_at_ || now - *interrupted_at_ < kTimeToObey;
}

RunOutcome NativeRun::run() {
  const auto timeline =
      native_.wants_timeline ? std::make_unique<TimelineCapture>(native_.follows_all) : nullptr;
  const auto sampler = native_.sampling ? std::make_unique<Sampler>(*native_.sampling) : nullptr;
  const std::string path = request_.recording.value_or("");
  const Descriptor file = create_recording(path);
  Catalog names;
  SampleCatalog catalog(names);
  Losses losses;
  const BinaryPlaces places{{}, request_.search_paths};
  ffr::Writer writer(names, to_stored_json(metadata_),
                     [&](std::string_view bytes) { write_all(file.get(), bytes, path); }, {});
  if (timeline) timeline->connect(writer.timeline(), catalog, places, losses);
  std::unique_ptr<Profiling> profiling;
  if (sampler) {
    std::vector<SampleSink*> sinks = {&writer.samples(catalog)};
    if (timeline) sinks.push_back(&timeline->samples());
    profiling = std::make_unique<Profiling>(*sampler, places, catalog, sinks, losses);
    if (attach_) profiling->describe(*attach_);
  }
  const auto decode = [&](Round& round) {
    if (profiling) profiling->decode(round.samples);
    if (timeline) timeline->decode(round.timeline);
  };

  Conveyor<Round> rounds(4, decode);
  const auto start = std::chrono::system_clock::now();
  if (!attach_) program_.adopt_orphans();
  ChildWatcher children;
  if (!request_.command.empty()) {
    Program::Launch launch = timeline ? timeline->launch() : Program::Launch{};
    launch.on_fork = [&, tell_timeline = launch.on_fork] {
      if (!attach_) children.watch_program(program_.pid());
      if (tell_timeline) tell_timeline();
    };
    program_.start(std::move(launch));
  }
  while (goes_on()) {
    const int milliseconds = timeline ? timeline->milliseconds_to_next_drain() : kQuietMilliseconds;
    std::vector<int> fds = children.descriptors();
    fds.push_back(program_.signal_fd());
    std::vector<pollfd> news;
    news.reserve(fds.size());
    for (const int fd : fds) news.push_back({fd, POLLIN, 0});
    sampler ? sampler->wait(fds, milliseconds)
            : void(::poll(news.data(), news.size(), milliseconds));
    children.drain();
    if (timeline) timeline->drain(rounds.current().timeline);
    if (sampler) sampler->drain(rounds.current().samples);
    if (!rounds.would_wait() || rounds.current().is_overdue()) rounds.submit();
  }
  Losses stopping;
  const Sampler::Totals totals = sampler ? sampler->stop(stopping) : Sampler::Totals{};
  const size_t orphans = attach_ ? 0 : program_.orphans();
  if (timeline) timeline->stop(program_.status() && orphans == 0, rounds.current().timeline);
  if (sampler) sampler->drain(rounds.current().samples);
  rounds.submit();
  rounds.finish();

  RunOutcome outcome;
  if (profiling) outcome.recorded_samples = profiling->finish(totals);
  if (timeline) outcome.recorded_events = timeline->finish();
  for (const Loss& loss : stopping.list()) losses.add(loss.kind, loss.detail, loss.count);
  if (interrupted_at_ && !attach_) losses.add("interrupted", "the run was cut short by a signal");
  if (orphans > 0)
    losses.add("still-running", "a process outlived the program, and is recorded only up to then",
               orphans);
  if (!attach_) metadata_.exit_status = program_.status();
  if (const auto processes = children.finish(program_.status()))
    metadata_.exits = group_exits(*processes);

  metadata_.source_digests = digests_of_sources(names, start);
  conclude_recording(writer, metadata_, losses, outcome);
  outcome.report.metadata = metadata_;
  outcome.report.losses = losses.list();
  outcome.notes = catalog.notes();
  if (sampler && sampler->is_denied_kernel_mode()) outcome.notes.emplace_back(runtime::kUserOnly);
  if (timeline && !timeline->shortfall().empty()) outcome.notes.push_back(timeline->shortfall());
  return outcome;
}

}  // namespace footfall
