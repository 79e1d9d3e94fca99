#include "memory/time/core_model.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <utility>

namespace footfall {

namespace {

// A time in nanoseconds, in each of three worlds.
using Times = float __attribute__((vector_size(16)));
constexpr size_t kIdeal = 0;  // Nothing misses.
constexpr size_t kReal = 1;
// After a mispredicted branch, a core runs on along the wrong path, which often joins the right one
// and starts its misses early. In this world, only what the next block computes waits for the
// branch.
constexpr size_t kEarly = 2;
constexpr Times kWithMisses{0, 1, 1, 0};

float narrow(double ns) { return static_cast<float>(ns); }

Times later(Times a, Times b) { return a > b ? a : b; }

constexpr size_t kStoreBufferEntries = 64;
// A miss starts this share of the way from its early time to its real one.
constexpr float kLatenessOfWrongPath = 0.2;
// This share of a stream's time does not overlap with the work on its data.
constexpr float kExposedShareOfStream = 0.4;
constexpr float kLoadCycles = 0.4;
constexpr float kStoreCycles = 0.6;
constexpr float kJumpCycles = 1;
constexpr float kUnitQueueCycles = 12;
constexpr float kLongWaitCycles = 24;

// The times at which the entries of a queue become free.
class Queue {
 public:
  explicit Queue(double entries) : times_(static_cast<size_t>(entries)) {}

  Times next_free() const { return times_[next_]; }
  void hold_until(Times time) {
    times_[next_] = time;
    next_ = next_ + 1 == times_.size() ? 0 : next_ + 1;
  }

 private:
  std::vector<Times> times_;
  size_t next_ = 0;
};

// When something last happened to each of some addresses.
class RecentTimes {
 public:
  void set(uint64_t key, Times time) { entries_[index_of(key)] = {time, key + 1}; }
  const Times* find(uint64_t key) const {
    const Entry& entry = entries_[index_of(key)];
    return entry.key == key + 1 ? &entry.time : nullptr;
  }

 private:
  struct Entry {
    Times time;
    uint64_t key;
  };

  static constexpr unsigned kBits = 8;

  static size_t index_of(uint64_t key) { return key * 0x9e3779b97f4a7c15 >> (64 - kBits); }

  std::array<Entry, size_t{1} << kBits> entries_{};
};

}  // namespace

// Operations are taken in program order. Each enters the core when there is room, runs when its
// operands are ready, and retires in order.
class CoreModel::Run {
 public:
  Run(const CoreModel& core, std::span<SampledMiss> misses)
      : core_(core),
        costs_(core.costs_),
        cycle_ns_(narrow(costs_.cycle_ns)),
        slot_ns_(narrow(costs_.cycle_ns / costs_.issue_width)),
        next_miss_(misses.begin()),
        misses_end_(misses.end()),
        reorder_(costs_.window_instructions),
        waiting_{Queue(costs_.waiting_instructions), Queue(costs_.waiting_instructions),
                 Queue(costs_.waiting_instructions)} {}

  // Returns the block's time without misses.
  float take_block(std::span<const Operation> operations, bool is_measured) {
    is_measured_ = is_measured;
    const float start = retired_[kIdeal];
    chosen_at_ = std::exchange(resolved_at_, 0);
    for (const Operation& operation : operations) take(operation);
    return retired_[kIdeal] - start;
  }

 private:
  void take(const Operation& operation) {
    using enum Operation::Access;
    const Timing& timing = core_.timings_[static_cast<size_t>(operation.work)];
    const float slot = operation.takes_slot ? slot_ns_ : 0;
    front_ = later(front_ + slot, reorder_.next_free());
    use_unit(timing.unit, timing.busy_ns);
    if (operation.jumps) use_unit(kJumpUnit, kJumpCycles * cycle_ns_);
    const bool stores = operation.access == kStore || operation.access == kStreamingStore;
    if (stores) wait_for_store_buffer();

    Times operands = front_;
    for (const uint8_t source : operation.sources) operands = later(operands, ready_[source]);
    Times arrival{};
    SampledMiss* awaited = nullptr;
    if (operation.access != kNone) {
      use_unit(stores ? kStoreUnit : kLoadUnit, (stores ? kStoreCycles : kLoadCycles) * cycle_ns_);
      const Times address = later(front_, later(ready_[operation.address_sources[0]],
                                                ready_[operation.address_sources[1]]));
      if (operation.access == kPrefetch) prefetches_[operation.address / 64] = early_start(address);
      arrival = fetch(operation, address, awaited);
      if (operation.access == kLoad) operands = later(operands, load(operation, address, arrival));
      if (stores) operands = later(operands, address);
    }
    const bool is_serial = operation.work >= Operation::Work::kAtomic;
    if (is_serial) operands = later(operands, later(retired_, committed_));
    // A load that only moves a value waits in a queue of its own, which is as long as the core's.
    if (operation.access != kLoad || operation.work != Operation::Work::kMove) wait_until(operands);

    Times done = operands + timing.latency_ns;
    // A counter is stepped on either path.
    if (chosen_at_ > 0 && operation.sources[0] != operation.targets[0])
      done[kEarly] = std::max(done[kEarly], chosen_at_);
    for (const uint8_t target : operation.targets) ready_[target] = done;
    if (operation.is_mispredicted) {
      resolved_at_ = done[kEarly];
      const float early = front_[kEarly];
      front_ = done + narrow(costs_.misprediction_ns);
      front_[kEarly] = early;
    }
    if (is_serial) front_ = done;
    if (awaited != nullptr && operation.access == kLoad && arrival[kReal] > retired_[kReal])
      culprit_ = awaited;
    retire(later(retired_ + slot, done));
    if (stores) store(operation, done, arrival, awaited);
  }

  void use_unit(Unit unit, float busy_ns) {
    units_[unit] = later(units_[unit], front_) + busy_ns;
    front_ = later(front_, units_[unit] - kUnitQueueCycles * cycle_ns_);
  }

  void wait_until(Times start) {
    for (const size_t world : {kIdeal, kReal, kEarly}) {
      if (start[world] - front_[world] < kLongWaitCycles * cycle_ns_) continue;
      front_[world] = std::max(front_[world], waiting_[world].next_free()[world]);
      waiting_[world].hold_until(start);
    }
  }

  void wait_for_store_buffer() {
    const Times free = stores_.next_free();
    if (free[kReal] > retired_[kReal] && slow_store_ != nullptr) culprit_ = slow_store_;
    front_ = later(front_, free);
  }

  static float early_start(Times time) {
    return time[kEarly] + kLatenessOfWrongPath * (time[kReal] - time[kEarly]);
  }

  // Returns when a resource is done with a request. Requests need not start in program order, so
  // the resource's work is counted from when they enter the core, or `lead_ns` before that.
  float occupy(float& busy_until, float lead_ns, float busy_ns) const {
    return busy_until = std::max(busy_until, early_start(front_) - lead_ns) + busy_ns;
  }

  // Returns when the operation's lines are in the first cache, and sets the last of its misses.
  Times fetch(const Operation& operation, Times address, SampledMiss*& last) {
    const uint64_t line = operation.address / 64;
    const Times* const pending = lines_.find(line);
    float arrival = pending != nullptr ? (*pending)[kReal] : 0;
    for (; next_miss_ != misses_end_ && next_miss_->touch < operation.end_touch; ++next_miss_) {
      last = &*next_miss_;
      last->is_measured = is_measured_;
      arrival = std::max(arrival, serve(*last, operation, early_start(address)));
    }
    if (last != nullptr) lines_.set(line, kWithMisses * arrival);
    return kWithMisses * arrival;
  }

  float serve(SampledMiss& miss, const Operation& operation, float start) {
    const float lead = narrow(costs_.memory.latency_ns);
    float& supplier = suppliers_[miss.supplier];
    // A store of whole lines does not read them first.
    if (operation.access == Operation::Access::kStreamingStore) {
      return occupy(supplier, 0,
                    miss.supplier == core_.memory_level_ ? narrow(costs_.streaming_store_ns)
                                                         : miss.transfer_ns);
    }
    if (miss.is_stream) {
      front_ += kWithMisses * (kExposedShareOfStream * miss.transfer_ns);
      if (retired_[kReal] < front_[kReal] + lead / 4) culprit_ = &miss;
      return occupy(supplier, lead, miss.transfer_ns);
    }
    const auto prefetch = prefetches_.find(operation.address / 64);
    const float early =
        prefetch != prefetches_.end() ? std::max(start - prefetch->second, 0.0F) : 0;
    miss.is_prefetched = 2 * early > miss.latency_ns;
    const float sent =
        std::max(occupy(supplier, early, miss.transfer_ns) - miss.transfer_ns,
                 miss.walk_ns > 0 ? occupy(walker_, early, miss.walk_ns) - miss.walk_ns : 0);
    return std::max(start - early, sent) + miss.latency_ns;
  }

  Times load(const Operation& operation, Times address, Times arrival) const {
    if (const Times* const stored = stored_.find(operation.address))
      return later(address, *stored) + narrow(costs_.forwarding_ns);
    return later(address, arrival) + core_.hit_ns_;
  }

  void store(const Operation& operation, Times done, Times arrival, SampledMiss* miss) {
    if (miss != nullptr && arrival[kReal] > committed_[kReal]) slow_store_ = miss;
    stored_.set(operation.address, done);
    committed_ = later(committed_, later(retired_, arrival));
    stores_.hold_until(committed_);
  }

  // Whatever time the real core loses or makes up goes to the last miss that held it up.
  void retire(Times time) {
    time[kEarly] = time[kReal];
    const Times taken = time - std::exchange(retired_, time);
    reorder_.hold_until(time);
    if (is_measured_ && culprit_ != nullptr) culprit_->stall_ns += taken[kReal] - taken[kIdeal];
  }

  const CoreModel& core_;
  const MachineCosts& costs_;
  float cycle_ns_;
  float slot_ns_;
  std::span<SampledMiss>::iterator next_miss_;
  std::span<SampledMiss>::iterator misses_end_;
  bool is_measured_ = false;

  Times front_{};  // when the latest operation entered the core
  Times retired_{};
  // When the mispredicted branch was resolved that ends this block, or that led to it; or 0.
  float resolved_at_ = 0;
  float chosen_at_ = 0;
  Times committed_{};  // when the latest store reaches the cache
  std::array<Times, Operation::kRegisters> ready_{};
  std::array<Times, kUnits> units_{};
  std::array<float, MemoryConfig::kMaxLevels + 1> suppliers_{};
  float walker_ = 0;
  Queue reorder_;
  std::array<Queue, 3> waiting_;  // An operation may wait for long in one world only.
  Queue stores_{kStoreBufferEntries};
  RecentTimes stored_;                                     // by address
  RecentTimes lines_;                                      // when a missing line arrives
  boost::unordered_flat_map<uint64_t, float> prefetches_;  // when each line was asked for
  SampledMiss* culprit_ = nullptr;
  SampledMiss* slow_store_ = nullptr;
};

CoreModel::CoreModel(const MemoryConfig& config)
    : costs_(config.costs),
      hit_ns_(narrow(config.costs.caches.at(0).latency_ns)),
      memory_level_(config.caches.size()) {
  using enum Operation::Work;
  const auto set = [this](Operation::Work work, double latency, Unit unit, double busy) {
    timings_[static_cast<size_t>(work)] = {narrow(latency * costs_.cycle_ns), unit,
                                           narrow(busy * costs_.cycle_ns)};
  };
  set(kSimple, 1, kAnyUnit, 0);
  set(kBranch, 1, kAnyUnit, 0);
  set(kMultiply, 3, kMultiplier, 0.7);
  set(kDivide, 14, kDivider, 7);
  set(kVector, 1.3, kVectorUnit, 0.3);
  set(kFloatAdd, costs_.float_add_ns / costs_.cycle_ns, kVectorUnit, 0.35);
  set(kFloatMultiply, 3.7, kVectorUnit, 0.4);
  set(kFloatDivide, 14, kDivider, 5);
  set(kAtomic, costs_.atomic_ns / costs_.cycle_ns, kAnyUnit, 0);
  set(kSerial, 25, kAnyUnit, 0);
  set(kPause, 70, kAnyUnit, 0);
}

std::vector<double> CoreModel::run(const CodeSample& sample, std::span<SampledMiss> misses) const {
  Run state(*this, misses);
  std::vector<double> times;
  times.reserve(sample.blocks.size());
  size_t first = 0;
  for (const SampledBlock& block : sample.blocks) {
    times.push_back(
        state.take_block(std::span(sample.operations).subspan(first, block.end_operation - first),
                         block.is_measured));
    first = block.end_operation;
  }
  return times;
}

}  // namespace footfall
