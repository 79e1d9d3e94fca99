#include "capture/timeline/capture.h"

#include <utility>

#include "capture/timeline/lane_stream.h"
#include "capture/timeline/sample_stream.h"
#include "capture/timeline/snapshot_stream.h"
#include "capture/timeline/stack_sampler.h"
#include "capture/timeline/switch_records.h"
#include "capture/timeline/thread_prober.h"
#include "capture/timeline/tracefs.h"

namespace footfall {

namespace {

// The kernel timestamps an event before publishing it, and a hypervisor may pause it in between.
constexpr int64_t kKernelDelayNanoseconds = 30'000'000;
// Above this backlog, lanes are not drained and the program blocks. The kernel's rings always are.
constexpr uint64_t kMostWaitingSlots = 2 << 20;

struct Decoding {
  Decoding(TimelineSink& sink, SampleCatalog& catalog, BinaryPlaces places, bool has_kernel,
           Losses& all_losses)
      : losses(all_losses),
        merger(sink),
        lanes(merger, catalog.names(), std::move(places), has_kernel, losses),
        samples(merger, catalog) {}

  Losses& losses;
  StreamMerger merger;
  LaneDecoder lanes;
  SampleStream samples;
  std::unique_ptr<SnapshotStream> snapshots;
  std::vector<std::unique_ptr<RingStream>> rings;
  std::vector<EventStream*> streams{&samples};
  int64_t complete_until = 0;  // as of the previous round
};

}  // namespace

int64_t kernel_time() {
  static const int64_t lead = runtime::clock_lead();
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count() -
         lead;
}

size_t TimelineRound::ring_bytes() const {
  size_t sum = snapshot_bytes;
  for (const std::string& ring : rings) sum += ring.size();
  return sum;
}

struct TimelineCapture::State {
  State(bool all, bool shows_credentials) : follows_all(all), kernel(choose_tracer()) {
    SwitchRecords* const switches = kernel ? kernel->switch_records() : nullptr;
    if (switches == nullptr) return;
    prober = std::make_unique<ThreadProber>(
        switches->header(),
        ThreadProber::Options{kernel->tracepoints() == nullptr, shows_credentials});
    switches->on_drained = [this](std::string_view records) { prober->follow(records); };
  }

  void take_snapshots(TimelineRound& round, int64_t now) const {
    std::vector<Snapshot> taken;
    std::vector<Snapshot> wakeups;
    if (StackSampler* const sampler = kernel->stack_sampler()) sampler->drain(now, taken, wakeups);
    prober->note_stacks(taken);
    if (stopped_at == 0) prober->probe(taken);
    std::ranges::move(wakeups, std::back_inserter(taken));
    for (Snapshot& snapshot : taken) {
      round.snapshot_bytes += snapshot.stack.size();
      round.snapshots.push_back(std::move(snapshot));
    }
  }

  std::unique_ptr<KernelTracer> choose_tracer() {
    try {
      return make_ftrace(follows_all);
    } catch (const Error& error) {
      if (follows_all)
        throw Error(std::string("--all-cpus needs the kernel's tracing, but ") + error.what());
      shortfall =
          std::string("there are no wake-ups, system calls or interrupts, since ") + error.what();
    }
    try {
      return std::make_unique<SwitchRecords>();
    } catch (const Error& error) {
      shortfall.append("; and no context switches, since ").append(error.what());
    }
    return nullptr;
  }

  bool follows_all;
  std::string shortfall;
  std::unique_ptr<KernelTracer> kernel;
  std::unique_ptr<ThreadProber> prober;
  LaneFile lanes;
  bool is_busy = false;
  int64_t stopped_at = 0;
  std::unique_ptr<Decoding> decoding;
};

TimelineCapture::TimelineCapture(bool follows_all, bool shows_credentials)
    : state_(std::make_unique<State>(follows_all, shows_credentials)) {}

TimelineCapture::~TimelineCapture() = default;

const std::string& TimelineCapture::shortfall() const { return state_->shortfall; }

Program::Launch TimelineCapture::launch() {
  Program::Launch launch = state_->lanes.launch();
  std::vector<LaneFile::Slots> none;
  state_->lanes.drain(none, kernel_time());
  if (KernelTracer* const kernel = state_->kernel.get()) {
    kernel->before_fork();
    launch.on_fork = [kernel] { kernel->before_exec(); };
  }
  return launch;
}

int TimelineCapture::milliseconds_to_next_drain() const {
  if (state_->is_busy || (state_->prober && state_->prober->is_busy(kernel_time()))) return 1;
  return 3;
}

void TimelineCapture::drain(TimelineRound& round) {
  const int64_t now = kernel_time();
  if (state_->kernel) {
    round.rings.resize(state_->kernel->ring_count());
    state_->kernel->drain(round.rings);
  }
  if (state_->prober) state_->take_snapshots(round, now);
  if (round.slots > kMostWaitingSlots && state_->stopped_at == 0) return;
  const LaneFile::Drained drained = state_->lanes.drain(round.lanes, now);
  state_->is_busy = drained.slots > runtime::kLaneSlots / 32;
  round.slots += drained.slots;
  round.complete_until = drained.complete_until - kKernelDelayNanoseconds;
  round.drained_at = kernel_time();
}

void TimelineCapture::stop(bool have_all_ended, TimelineRound& round) {
  if (state_->kernel) state_->kernel->stop(have_all_ended);
  state_->stopped_at = kernel_time();
  drain(round);
}

void TimelineCapture::connect(TimelineSink& sink, SampleCatalog& catalog,
                              const BinaryPlaces& places, Losses& losses) {
  state_->decoding =
      std::make_unique<Decoding>(sink, catalog, places, state_->kernel != nullptr, losses);
  Decoding& decoding = *state_->decoding;
  if (state_->kernel) decoding.rings = state_->kernel->make_streams(decoding.merger, losses);
  for (const std::unique_ptr<RingStream>& ring : decoding.rings)
    decoding.streams.push_back(ring.get());
  if (!state_->prober) return;
  KernelTracer& kernel = *state_->kernel;
  const StackSampler* const sampler = kernel.stack_sampler();
  decoding.snapshots = std::make_unique<SnapshotStream>(
      decoding.merger, kernel.switch_records()->header(),
      sampler != nullptr ? &sampler->event() : nullptr, kernel.tracepoints(), places, losses);
  kernel.switch_records()->on_decoded = [&decoding](std::string_view record) {
    decoding.snapshots->follow(record);
  };
  decoding.streams.push_back(decoding.snapshots.get());
}

SampleSink& TimelineCapture::samples() { return state_->decoding->samples; }

void TimelineCapture::decode(TimelineRound& round) {
  Decoding& decoding = *state_->decoding;
  for (size_t i = 0; i < round.rings.size(); ++i)
    decoding.rings[i]->append(std::exchange(round.rings[i], {}));
  decoding.lanes.append(round.lanes, round.drained_at, decoding.streams);
  if (decoding.snapshots) decoding.snapshots->append(round.snapshots);
  round.slots = round.snapshot_bytes = 0;
  decoding.merger.merge(decoding.streams,
                        std::exchange(decoding.complete_until, round.complete_until));
}

uint64_t TimelineCapture::finish() {
  Decoding& decoding = *state_->decoding;
  decoding.merger.merge(decoding.streams, state_->stopped_at);
  if (!state_->follows_all) decoding.merger.stop_threads(state_->stopped_at);
  decoding.merger.note_losses(decoding.losses);
  decoding.lanes.note_waits();
  state_->lanes.note_losses(decoding.losses);
  return decoding.merger.events();
}

std::vector<Capability> probe_timeline() {
  const auto probe = [](const char* key, const char* title, auto attempt) -> Capability {
    try {
      attempt();
      return {key, title, true, ""};
    } catch (const Error& error) {
      return {key, title, false, error.what()};
    }
  };
  return {
      probe("timeline_switches", "Timeline of switches", [] { const SwitchRecords records; }),
      probe("timeline_kernel", "Timeline with wake-ups", [] { const TracefsInstance instance; })};
}

}  // namespace footfall
