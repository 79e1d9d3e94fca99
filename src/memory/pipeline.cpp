#include "memory/pipeline.h"

#include "base/error.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "memory/cache/cache_analysis.h"
#include "memory/cache/instruction_cache.h"
#include "memory/core/condenser.h"
#include "memory/findings/contention_stalls.h"
#include "memory/findings/explain.h"
#include "memory/findings/spinning.h"
#include "memory/locality/locality.h"
#include "memory/report/bursts.h"
#include "memory/report/summary.h"
#include "memory/report/time_summary.h"
#include "memory/run_counts.h"
#include "memory/time/time_analysis.h"
#include "model/block_expander.h"

namespace footfall {

class MemoryPipeline::Stages final : public AccessLogSink {
 public:
  Stages(MemoryConfig config, Catalog& catalog, ThreadPool& pool, uint32_t input)
      : config_(std::move(config)),
        catalog_(catalog),
        condenser_(catalog, config_, input),
        locality_(config_),
        caches_(config_),
        time_(config_, catalog),
        causes_(config_, catalog),
        region_misses_(config_),
        pipeline_(pool, stages()),
        queue_(catalog, config_, *this),
        plain_expander_(queue_, &catalog),
        context_expander_(
            catalog, counts_.context, queue_, config_.cache_line_bytes,
            [this] { return queue_.image_count(); },
            config_.layout_change ? &*config_.layout_change : nullptr),
        regions_(catalog, config_.explains ? static_cast<ExecutionConsumer&>(context_expander_)
                                           : plain_expander_) {
    if (config_.instruction_cache)
      instruction_caches_.emplace(*config_.instruction_cache, config_.cache_line_bytes,
                                  counts_.memory.fetches, regions_);
  }

  AccessLog& current() override {
    std::unique_ptr<Item>& item = items_[pipeline_.slot_to_fill()];
    if (!item) item = std::make_unique<Item>();
    return item->log;
  }
  void submit() override { is_drained_ ? pipeline_.process_here() : pipeline_.submit(); }

  uint64_t accesses_seen() const { return queue_.accesses_seen(); }

  double ns_per_access() {
    pipeline_.drain();
    return time_.pace().ns_per_touch();
  }

  double ns_per_work() const { return time_.pace().ns_per_work(); }
  double cache_fills() const { return time_.cache_fills(); }
  const CacheAnalysis& caches() const { return caches_; }

  AccessConsumer& accesses() {
    if (instruction_caches_) {
      throw UsageError(
          "--icache needs a recording that `run` or `record` has made, since other "
          "traces give only accesses to data");
    }
    return queue_;
  }

  ExecutionConsumer& executions() {
    return instruction_caches_ ? static_cast<ExecutionConsumer&>(*instruction_caches_) : regions_;
  }

  std::vector<std::optional<uint64_t>> read_counts(ExecutionSink& image,
                                                   const std::vector<std::string>& events) {
    image.mark({Mark::Kind::kRead});
    pipeline_.drain();
    is_drained_ = true;
    queue_.flush();
    is_drained_ = false;
    std::vector<std::optional<uint64_t>> counts;
    counts.reserve(events.size());
    for (const std::string& event : events)
      counts.push_back(
          simulated_count(event, regions_.last_read(), region_misses_.last_read(), config_));
    return counts;
  }

  RunCounts& finish() {
    queue_.flush();
    pipeline_.drain();
    condenser_.put_counts(counts_.memory);
    caches_.put_counts(counts_.memory);
    counts_.memory.locality = locality_.take_counts();
    if (config_.explains) {
      counts_.context.calls.put_counts(counts_.paths);
      counts_.speeds = time_.put_counts(counts_.memory.sites, counts_.paths);
      counts_.causes = causes_.put_counts(counts_.memory.sites, counts_.paths);
      set_spinning_apart(counts_.context.spinning, catalog_, counts_.causes);
    }
    counts_.regions = region_counts(regions_, region_misses_);
    return counts_;
  }

 private:
  // A log, and the result of each stage for it.
  struct Item {
    AccessLog log;
    EpochBatch batch;
    ShortReuses short_reuses;
    VisitReuses reuses;
    VisitOutcomes outcomes;
    BatchStalls stalls;
  };

  std::vector<ThreadPool::Pipeline::Stage> stages() {
    std::vector<ThreadPool::Pipeline::Stage> all;
    const auto add = [&](bool is_ordered, auto work) {
      all.push_back({[this, work](size_t slot) { work(*items_[slot]); }, is_ordered});
    };
    add(true, [this](Item& item) { condenser_.condense(item.log, item.batch); });
    add(false, [](Item& item) { measure_short_reuses(item.batch, item.short_reuses); });
    add(true,
        [this](Item& item) { locality_.measure(item.batch, item.short_reuses, item.reuses); });
    add(true, [this](Item& item) {
      caches_.simulate(item.batch, item.reuses, item.outcomes);
      if (config_.explains) time_.add(item.batch, item.reuses, item.outcomes, item.stalls);
      region_misses_.add(item.batch, item.outcomes, item.stalls);
    });
    if (config_.explains)
      add(true,
          [this](Item& item) { causes_.add(item.batch, item.reuses, item.outcomes, item.stalls); });
    return all;
  }

  MemoryConfig config_;
  const Catalog& catalog_;
  RunCounts counts_;
  Condenser condenser_;
  LocalityAnalysis locality_;
  CacheAnalysis caches_;
  TimeAnalysis time_;
  CauseAnalysis causes_;
  RegionMisses region_misses_;
  std::array<std::unique_ptr<Item>, ThreadPool::Pipeline::kMaxDepth> items_;
  ThreadPool::Pipeline pipeline_;  // must be destroyed before the members that its stages use
  AccessQueue queue_;
  BlockExpander plain_expander_;
  ContextExpander context_expander_;
  RegionTracker regions_;
  std::optional<InstructionCaches> instruction_caches_;
  bool is_drained_ = false;
};

MemoryPipeline::MemoryPipeline(MemoryConfig config, Catalog& catalog, ThreadPool& pool,
                               uint32_t input)
    : stages_(std::make_unique<Stages>(std::move(config), catalog, pool, input)) {}

MemoryPipeline::~MemoryPipeline() = default;

AccessConsumer& MemoryPipeline::accesses() { return stages_->accesses(); }
ExecutionConsumer& MemoryPipeline::executions() { return stages_->executions(); }
uint64_t MemoryPipeline::accesses_seen() const { return stages_->accesses_seen(); }
double MemoryPipeline::ns_per_access() { return stages_->ns_per_access(); }
double MemoryPipeline::ns_per_work() const { return stages_->ns_per_work(); }
double MemoryPipeline::cache_fills() const { return stages_->cache_fills(); }
uint64_t MemoryPipeline::due_faults_met() const { return stages_->caches().due_faults_met(); }
double MemoryPipeline::survey_progress() const { return stages_->caches().survey_progress(); }
double MemoryPipeline::survey_need() const { return stages_->caches().survey_need(); }
std::vector<std::optional<uint64_t>> MemoryPipeline::read_counts(
    ExecutionSink& image, const std::vector<std::string>& events) {
  return stages_->read_counts(image, events);
}

RunCounts& MemoryPipeline::finish() { return stages_->finish(); }

void add_memory_results(const MemoryConfig& config, const Catalog& catalog, RunCounts& counts,
                        const RunMetadata& metadata, Report& report, Losses& losses) {
  const CodeTimes code =
      code_times(config.costs, counts.context.calls, counts.paths, counts.speeds);
  if (config.explains) {
    judge_between_processes(counts.memory.accesses.images, counts.causes.processes);
    add_contention_stalls(config.costs, catalog, counts.context, code, counts.causes.processes,
                          counts.memory.sites, counts.paths);
  }
  MemoryReport& memory = report.add(summarise(config, catalog, counts.memory));
  if (metadata.bursts) keep_what_bursts_know(*metadata.bursts, memory);
  if (config.explains) {
    add_time(config, catalog, code, metadata, memory);
    add_stall_margin(memory);
    report.add(
        explain(memory, catalog, counts.context, counts.memory, counts.paths, counts.causes));
  }
  std::vector<RegionReport> regions = simulated_regions(counts.regions, config, losses);
  if (!regions.empty()) report.add(std::move(regions));
}

void add_estimate(const MemoryConfig& config, double rate, const EstimateCounts& counts,
                  Report& report, Losses& losses) {
  constexpr uint64_t kMinReliableCacheLines = 100;
  if (counts.sampled_lines == 0 && counts.touches > 0)
    throw Error("--estimate: the sample holds no cache line at all; raise the rate");
  report.add(summarise(config, rate, counts));
  losses.add("estimate",
             "the miss curve and the footprint are estimates, from " +
                 counted(counts.sampled_lines, "line") +
                 (counts.most_lines < kMinReliableCacheLines && rate < 1
                      ? "; each process has too few to trust the result, so raise the rate"
                      : ""));
}

}  // namespace footfall
