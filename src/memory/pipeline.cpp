#include "memory/pipeline.h"

#include "base/error.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "memory/cache/cache_analysis.h"
#include "memory/core/run_linker.h"
#include "memory/core/touch_splitter.h"
#include "memory/findings/explain.h"
#include "memory/findings/spinning.h"
#include "memory/locality/locality.h"
#include "memory/report/summary.h"
#include "memory/run_counts.h"
#include "model/block_expander.h"

namespace footfall {

class MemoryPipeline::Stages final : public ParcelSink {
 public:
  Stages(MemoryConfig config, Catalog& catalog, ThreadPool& pool, uint32_t input)
      : config_(std::move(config)),
        catalog_(catalog),
        locality_(config_),
        caches_(config_),
        causes_(config_, catalog),
        region_misses_(config_),
        pipeline_(pool, stages()),
        splitter_(catalog, config_, *this, input),
        plain_expander_(splitter_),
        context_expander_(catalog, counts_.context, splitter_,
                          [this] { return splitter_.image_count(); }),
        regions_(catalog, config_.explains ? static_cast<ExecutionConsumer&>(context_expander_)
                                           : plain_expander_) {}

  TouchParcel& current() override {
    std::unique_ptr<TouchParcel>& parcel = parcels_[pipeline_.slot_to_fill()];
    if (!parcel) parcel = std::make_unique<TouchParcel>();
    return *parcel;
  }
  void submit() override { is_drained_ ? pipeline_.process_here() : pipeline_.submit(); }

  TouchSplitter& splitter() { return splitter_; }
  ExecutionConsumer& executions() { return regions_; }

  std::vector<std::optional<uint64_t>> read_counts(ExecutionSink& image,
                                                   const std::vector<std::string>& events) {
    image.mark({Mark::Kind::kRead});
    pipeline_.drain();
    is_drained_ = true;
    splitter_.flush();
    is_drained_ = false;
    std::vector<std::optional<uint64_t>> counts;
    counts.reserve(events.size());
    for (const std::string& event : events)
      counts.push_back(
          simulated_count(event, regions_.last_read(), region_misses_.last_read(), config_));
    return counts;
  }

  const RunCounts& finish() {
    splitter_.flush();
    pipeline_.drain();
    splitter_.put_counts(counts_.memory);
    caches_.put_counts(counts_.memory);
    counts_.memory.locality = locality_.take_counts();
    if (config_.explains) {
      counts_.context.calls.put_counts(counts_.paths);
      counts_.causes = causes_.put_counts(counts_.memory.sites, counts_.paths);
      set_spinning_apart(counts_.context.spinning, catalog_, config_.cache_line_bytes,
                         counts_.causes);
    }
    counts_.regions = region_counts(regions_, region_misses_);
    return counts_;
  }

 private:
  std::vector<ThreadPool::Pipeline::Stage> stages() {
    std::vector<ThreadPool::Pipeline::Stage> all = {
        {[this](size_t slot) { link_runs(*parcels_[slot]); }, false},
        {[this](size_t slot) {
          caches_.fold(*parcels_[slot]);
          region_misses_.fold(*parcels_[slot]);
        }},
        {[this](size_t slot) { locality_.fold(*parcels_[slot]); }}};
    if (config_.explains) all.push_back({[this](size_t slot) { causes_.fold(*parcels_[slot]); }});
    return all;
  }

  MemoryConfig config_;
  const Catalog& catalog_;
  LocalityAnalysis locality_;
  CacheAnalysis caches_;
  CauseAnalysis causes_;
  RegionMisses region_misses_;
  std::array<std::unique_ptr<TouchParcel>, ThreadPool::Pipeline::kMaxDepth> parcels_;
  ThreadPool::Pipeline pipeline_;  // must be destroyed before the members that its stages use
  TouchSplitter splitter_;
  BlockExpander plain_expander_;
  RunCounts counts_;
  ContextExpander context_expander_;
  RegionTracker regions_;
  bool is_drained_ = false;
};

MemoryPipeline::MemoryPipeline(MemoryConfig config, Catalog& catalog, ThreadPool& pool,
                               uint32_t input)
    : stages_(std::make_unique<Stages>(std::move(config), catalog, pool, input)) {}

MemoryPipeline::~MemoryPipeline() = default;

AccessConsumer& MemoryPipeline::accesses() { return stages_->splitter(); }
ExecutionConsumer& MemoryPipeline::executions() { return stages_->executions(); }
uint64_t MemoryPipeline::accesses_seen() const { return stages_->splitter().accesses_seen(); }
std::vector<std::optional<uint64_t>> MemoryPipeline::read_counts(
    ExecutionSink& image, const std::vector<std::string>& events) {
  return stages_->read_counts(image, events);
}

const RunCounts& MemoryPipeline::finish() { return stages_->finish(); }

void add_memory_results(const MemoryConfig& config, const Catalog& catalog, const RunCounts& counts,
                        Report& report, Losses& losses) {
  const MemoryReport& memory = report.add(summarise(config, catalog, counts.memory));
  if (config.explains)
    report.add(
        explain(memory, catalog, counts.context, counts.memory, counts.paths, counts.causes));
  std::vector<RegionReport> regions = simulated_regions(counts.regions, config, losses);
  if (!regions.empty()) report.add(std::move(regions));
}

void add_estimate(const MemoryConfig& config, double rate, const EstimateCounts& counts,
                  Report& report, Losses& losses) {
  constexpr uint64_t kMinReliableCacheLines = 100;
  if (counts.sampled_lines == 0 && counts.touches > 0)
    throw Error("--estimate: not one of the lines is in so small a sample; raise the rate");
  report.add(summarise(config, rate, counts));
  losses.add("estimate", "the miss curve and the footprint are estimates, from " +
                             counted(counts.sampled_lines, "line") +
                             (counts.most_lines < kMinReliableCacheLines && rate < 1
                                  ? "; in each process they are too few to trust: raise the rate"
                                  : ""));
}

}  // namespace footfall
