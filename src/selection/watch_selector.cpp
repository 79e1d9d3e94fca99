#include "selection/watch_selector.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <utility>

namespace footfall {

namespace {

std::optional<double> processor_ns(uint32_t pid) {
  clockid_t clock{};
  timespec time{};
  if (::clock_getcpuclockid(static_cast<pid_t>(pid), &clock) != 0 ||
      ::clock_gettime(clock, &time) != 0)
    return std::nullopt;
  return 1e9 * static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec);
}

// The program's code and the engine's own shared memory never get into the simulated caches.
uint64_t resident_data_bytes(uint32_t pid, uint64_t engine_bytes) {
  const uint64_t page_bytes = ::sysconf(_SC_PAGESIZE);
  uint64_t mapped = 0;
  uint64_t resident = 0;
  uint64_t shared = 0;
  uint64_t code = 0;
  std::ifstream("/proc/" + std::to_string(pid) + "/statm") >> mapped >> resident >> shared >> code;
  return (resident - std::min({resident, shared, code + engine_bytes / page_bytes})) * page_bytes;
}

}  // namespace

class WatchSelector::Image final : public ExecutionSink {
 public:
  Image(WatchSelector& owner, const ImageInfo& image, const Image* parent)
      : owner_(owner),
        pid_(image.pid),
        next_(owner.next_.begin_image(image, parent != nullptr ? parent->next_.get() : nullptr)),
        toggles_(parent != nullptr ? parent->toggles_ : 0) {
    if (owner.pacer_) {
      owner.busy_ns_.try_emplace(image.pid, processor_ns(image.pid).value_or(0));
      owner.unpredicted_ns_.try_emplace(
          image.pid, read_process_usage(image.pid).value_or(ProcessUsage{}).unpredicted_ns());
    }
    if (owner.faults_) owner.faults_->begin_image(image.pid);
  }

  void define(BlockId id, const Block& block) override {
    if (owner_.pacer_) {
      if (id >= blocks_.size()) blocks_.resize(id + size_t{1});
      blocks_[id] = {block.record_words, static_cast<uint8_t>(block.accesses.size()),
                     block.retired};
    }
    next_->define(id, block);
  }

  void execute(std::span<const uint64_t> records) override {
    BurstPacer* const pacer = owner_.is_on_ ? owner_.pacer() : nullptr;
    const uint64_t* record = records.data();
    const uint64_t* const end = record + records.size();
    while (record != end) {
      catch_up();
      if (pacer == nullptr || pacer->phase() == BurstPacer::Phase::kGap) {
        if (pacer != nullptr) pacer->advance(0, Clock::now());
        return next_->execute({record, end});
      }
      const uint64_t* const start = record;
      uint64_t accesses = 0;
      uint64_t instructions = 0;
      for (const uint64_t wanted = pacer->remaining(); record != end && accesses < wanted;
           record += leading_words(record)) {
        const Summary& block = entry_for(std::span(blocks_), record, end);
        accesses += block.accesses;
        instructions += block.instructions;
      }
      next_->execute({start, record});
      pacer->advance(accesses, Clock::now(), instructions);
    }
  }

  void event(const Event& event) override {
    using enum EventKind;
    if (event.kind == kRecordingStart || event.kind == kRecordingStop) {
      catch_up();
      owner_.is_marked_on_ = event.kind == kRecordingStart;
    }
    if (event.kind == kRegionBegin || event.kind == kRegionEnd) {
      if (owner_.has_gaps_) {
        return owner_.losses_.add_once(
            "unwatched-regions",
            "the program's regions are left out, since parts of it ran natively");
      }
      owner_.has_regions_ = true;
    }
    if (event.kind == kGap)
      return next_->event({kGap, {event.values[0], resident_data_bytes(pid_, event.values[1])}});
    next_->event(event);
  }

  void set_stack(std::span<const Frame> frames) override { next_->set_stack(frames); }
  void mark(const Mark& mark) override { next_->mark(mark); }
  void finish() override { next_->finish(); }
  bool wants_records() const override { return next_->wants_records(); }

 private:
  struct Summary {
    uint16_t record_words = kUndefinedBlockWords;
    uint8_t accesses = 0;
    uint8_t instructions = 0;
  };

  void catch_up() {
    if (std::exchange(toggles_, owner_.toggles_) != owner_.toggles_ &&
        owner_.options_.starts_paused)
      next_->event({owner_.is_marked_on_ ? EventKind::kRecordingStart : EventKind::kRecordingStop});
    if (const Level level = owner_.level(); std::exchange(level_, level) != level) {
      next_->event({EventKind::kCounting,
                    {level == Level::kCounted ? 1U : 0U, level == Level::kUnwanted ? 1U : 0U}});
    }
    if (const auto due = owner_.faults_ ? owner_.faults_->take_due(pid_) : std::nullopt)
      next_->event({EventKind::kFaultsDue, {due->count, due->are_steady ? 1U : 0U}});
  }

  WatchSelector& owner_;
  uint32_t pid_;
  std::unique_ptr<ExecutionSink> next_;
  uint64_t toggles_;
  Level level_ = Level::kCounted;
  std::vector<Summary> blocks_;
};

WatchSelector::WatchSelector(const WatchPlan& plan, Options options, ExecutionConsumer& next,
                             Losses& losses)
    : plan_(plan),
      options_(std::move(options)),
      next_(next),
      losses_(losses),
      is_on_(!plan.delay),
      has_gaps_(plan.has_gaps()) {
  if (!plan.is_sampled) return;
  options_.meters.busy_ns = std::bind_front(&WatchSelector::busy_ns, this);
  options_.meters.unpredicted_ns = std::bind_front(&WatchSelector::unpredicted_ns, this);
  pacer_.emplace(plan, options_.meters);
  // A user who has set the bursts' size or distance gets no others.
  if (options_.may_sample_faults && !plan.burst_accesses && !plan.between_bursts)
    faults_.emplace(BurstPacer::kWorkForOneCounted, read_process_usage);
}

std::unique_ptr<ExecutionSink> WatchSelector::begin_image(const ImageInfo& image,
                                                          ExecutionSink* parent) {
  return std::make_unique<Image>(*this, image, static_cast<const Image*>(parent));
}

WatchSelector::Level WatchSelector::level() const {
  if (!is_on_) return Level::kUnwanted;
  return !pacer_ || pacer_->phase() == BurstPacer::Phase::kCounting ? Level::kCounted
                                                                    : Level::kSimulated;
}

// The clock of a process that has ended is gone, so it is taken to have kept one core busy.
double WatchSelector::busy_ns(double wall_ns) {
  double busy = 0;
  bool has_lost_one = false;
  for (auto next = busy_ns_.begin(); next != busy_ns_.end();) {
    const std::optional<double> now = processor_ns(next->first);
    if (now) busy += std::max(*now - std::exchange(next->second, *now), 0.0);
    has_lost_one |= !now;
    next = now ? std::next(next) : busy_ns_.erase(next);
  }
  return has_lost_one ? std::max(busy, wall_ns) : busy;
}

double WatchSelector::unpredicted_ns() {
  double sum = 0;
  for (auto next = unpredicted_ns_.begin(); next != unpredicted_ns_.end();) {
    const std::optional<ProcessUsage> now = read_process_usage(next->first);
    if (now) sum += now->unpredicted_ns() - std::exchange(next->second, now->unpredicted_ns());
    next = now ? std::next(next) : unpredicted_ns_.erase(next);
  }
  return sum;
}

void WatchSelector::turn(bool is_on) {
  is_on_ = is_on;
  if (!is_on) return;
  if (!first_on_) first_on_ = Clock::now();
  if (pacer_) pacer_->restart(Clock::now());
  if (faults_) faults_->restart();
}

bool WatchSelector::toggle() {
  ++toggles_;
  if (options_.starts_paused) return is_marked_on_ = !is_marked_on_;
  turn(!is_on_);
  return is_on_;
}

std::optional<std::string> WatchSelector::warning() const {
  if (plan_.delay && !first_on_) return "the program ended before --delay had passed";
  if (pacer_ && pacer_->bursts() == 0)
    return "the program did too little for a burst to be counted; leave out --quick";
  return std::nullopt;
}

Watching WatchSelector::poll() {
  const Clock::time_point now = Clock::now();
  if (!start_) start_ = now;
  if (!first_on_ && now - *start_ >= plan_.delay.value_or(Clock::duration::zero())) turn(true);
  if (first_on_ && plan_.duration && now - *first_on_ >= *plan_.duration) return Watching::kOver;
  if (pacer_ && is_on_) pacer_->tick(now);
  if (const uint64_t due = faults_ && is_on_ ? faults_->poll(pacer_->fault_step(), now) : 0)
    pacer_->want_faults(due, now);
  // Regions that have begun need to see their ends.
  const bool is_off = options_.may_run_natively && !has_regions_ &&
                      (!is_on_ || (pacer_ && pacer_->phase() == BurstPacer::Phase::kGap));
  has_gaps_ |= is_off;
  if (!is_off) return Watching::kOn;
  return is_on_ && faults_ && faults_->is_alert(now) ? Watching::kOffBriefly : Watching::kOff;
}

}  // namespace footfall
