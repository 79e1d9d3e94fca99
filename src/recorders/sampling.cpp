#include "recorders/sampling.h"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "base/background_queue.h"
#include "capture/timeline/capture.h"
#include "formats/perf/record_stream.h"
#include "formats/perf/running_process.h"
#include "runtime/linux/open_event.h"
#include "symbols/source_files.h"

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

RunOutcome record_samples_and_timeline(Run& run) {
  const RunRequest& request = run.request;
  const std::optional<pid_t> attach = request.attach();
  const auto timeline =
      request.wants_timeline
          ? std::make_unique<TimelineCapture>(request.follows_all, run.metadata.shows_credentials)
          : nullptr;
  const auto sampler = request.sampling ? std::make_unique<Sampler>(*request.sampling) : nullptr;
  Catalog names;
  SampleCatalog catalog(names);
  Losses& losses = run.losses;
  const BinaryPlaces places{{}, request.search_paths};
  RecordingFile file(request.recording.value_or(""), names, run.metadata);
  ffr::Writer& writer = file.writer();
  if (timeline) timeline->connect(writer.timeline(), catalog, places, losses);
  std::unique_ptr<Profiling> profiling;
  if (sampler) {
    std::vector<SampleSink*> sinks = {&writer.samples(catalog)};
    if (timeline) sinks.push_back(&timeline->samples());
    profiling = std::make_unique<Profiling>(*sampler, places, catalog, sinks, losses);
    if (attach) profiling->describe(*attach);
  }
  const auto decode = [&](Round& round) {
    if (profiling) profiling->decode(round.samples);
    if (timeline) timeline->decode(round.timeline);
  };

  BackgroundQueue<Round> rounds(4, decode);
  const auto start = std::chrono::system_clock::now();
  if (!request.command.empty()) run.start(timeline ? timeline->launch() : Program::Launch{});
  run.set_deadline(request.watch.duration);
  while (run.goes_on()) {
    const int milliseconds =
        run.within_deadline(timeline ? timeline->milliseconds_to_next_drain() : kQuietMilliseconds);
    sampler ? sampler->wait(run.descriptors(), milliseconds) : run.wait(milliseconds);
    if (timeline) timeline->drain(rounds.current().timeline);
    if (sampler) sampler->drain(rounds.current().samples);
    if (!rounds.would_wait() || rounds.current().is_overdue()) rounds.submit();
  }
  Losses stopping;
  const Sampler::Totals totals = sampler ? sampler->stop(stopping) : Sampler::Totals{};
  const size_t orphans = attach ? 0 : run.program.orphans();
  if (timeline) timeline->stop(run.program.status() && orphans == 0, rounds.current().timeline);
  if (sampler) sampler->drain(rounds.current().samples);
  rounds.submit();
  rounds.finish();

  RunOutcome outcome;
  if (profiling) outcome.recorded_samples = profiling->finish(totals);
  if (timeline) outcome.recorded_events = timeline->finish();
  losses.add_all(stopping.list());
  run.note_interruption();
  if (const auto processes = run.end("recorded")) run.metadata.exits = group_exits(*processes);
  run.metadata.source_digests = digests_of_sources(names, start);
  file.finish(run.metadata, losses, outcome);
  outcome.notes = catalog.notes();
  if (sampler && sampler->is_denied_kernel_mode()) outcome.notes.emplace_back(runtime::kUserOnly);
  if (timeline && !timeline->shortfall().empty()) outcome.notes.push_back(timeline->shortfall());
  return outcome;
}

}  // namespace footfall
