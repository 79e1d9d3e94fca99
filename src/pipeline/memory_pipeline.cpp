#include "pipeline/memory_pipeline.h"

#include "analysis/causes/explain.h"
#include "analysis/memory/cache_analysis.h"
#include "analysis/memory/locality.h"
#include "analysis/memory/run_linker.h"
#include "analysis/memory/summary.h"
#include "analysis/memory/touch_splitter.h"
#include "analysis/tally/tally.h"
#include "base/crew.h"
#include "base/error.h"
#include "base/text.h"
#include "model/block_expander.h"

namespace footfall {

class MemoryPipeline::Stages final : public ParcelOutlet {
 public:
  Stages(MemoryConfig config, Catalog& catalog, Crew& crew, uint32_t input)
      : config_(std::move(config)),
        catalog_(catalog),
        locality_(config_),
        caches_(config_),
        causes_(config_, catalog),
        region_misses_(config_),
        line_(crew, stages()),
        splitter_(catalog, config_, *this, input),
        plain_expander_(splitter_),
        context_expander_(catalog, tally_.context, splitter_),
        regions_(catalog, config_.explains ? static_cast<ExecutionConsumer&>(context_expander_)
                                           : plain_expander_) {}

  TouchParcel& current() override {
    std::unique_ptr<TouchParcel>& parcel = parcels_[line_.slot_to_fill()];
    if (!parcel) parcel = std::make_unique<TouchParcel>();
    return *parcel;
  }
  void submit() override { is_drained_ ? line_.process_here() : line_.submit(); }

  TouchSplitter& splitter() { return splitter_; }
  ExecutionConsumer& executions() { return regions_; }

  std::vector<std::optional<uint64_t>> read_counts(ExecutionSink& image,
                                                   const std::vector<std::string>& events) {
    image.mark({Mark::Kind::kRead});
    line_.drain();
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

  const MemoryTally& finish() {
    splitter_.flush();
    line_.drain();
    tally_.memory = {splitter_.take_counts(), caches_.take_counts(), locality_.take_counts()};
    if (config_.explains) tally_.causes = causes_.take_counts();
    tally_.regions = region_counts(regions_, region_misses_);
    return tally_;
  }

  void finish(Report& report) { report_tally(config_, catalog_, finish(), report); }

 private:
  std::vector<Crew::Line::Stage> stages() {
    std::vector<Crew::Line::Stage> all = {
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
  std::array<std::unique_ptr<TouchParcel>, Crew::Line::kMaxDepth> parcels_;
  Crew::Line line_;  // after all that its stages use
  TouchSplitter splitter_;
  BlockExpander plain_expander_;
  MemoryTally tally_;
  ContextExpander context_expander_;
  RegionTracker regions_;
  bool is_drained_ = false;
};

MemoryPipeline::MemoryPipeline(MemoryConfig config, Catalog& catalog, Crew& crew, uint32_t input)
    : stages_(std::make_unique<Stages>(std::move(config), catalog, crew, input)) {}

MemoryPipeline::~MemoryPipeline() = default;

AccessConsumer& MemoryPipeline::accesses() { return stages_->splitter(); }
ExecutionConsumer& MemoryPipeline::executions() { return stages_->executions(); }
uint64_t MemoryPipeline::accesses_seen() const { return stages_->splitter().accesses_seen(); }
std::vector<std::optional<uint64_t>> MemoryPipeline::read_counts(
    ExecutionSink& image, const std::vector<std::string>& events) {
  return stages_->read_counts(image, events);
}
void MemoryPipeline::finish(Report& report) { stages_->finish(report); }

const MemoryTally& MemoryPipeline::finish() { return stages_->finish(); }

void report_tally(const MemoryConfig& config, const Catalog& catalog, const MemoryTally& tally,
                  Report& report) {
  const MemoryReport& memory = report.memory.emplace(summarise(config, catalog, tally.memory));
  if (config.explains) {
    report.explanation = explain(memory, catalog, tally.context, tally.memory.accesses,
                                 tally.memory.caches, tally.causes);
  }
  Losses losses;
  report.regions = simulated_regions(tally.regions, config, losses);
  report.losses.insert(report.losses.end(), losses.list().begin(), losses.list().end());
}

void report_estimate(const MemoryConfig& config, double rate, const EstimateCounts& counts,
                     Report& report) {
  constexpr uint64_t kFewLines = 100;
  if (counts.sampled_lines == 0 && counts.touches > 0)
    throw Error("--estimate: not one of the lines is in so small a sample; raise the rate");
  report.estimate = summarise(config, rate, counts);
  report.losses.push_back({"estimate", 1,
                           "the miss curve and the footprint are estimates, from " +
                               counted(counts.sampled_lines, "line") +
                               (counts.most_lines < kFewLines && rate < 1
                                    ? "; in each process they are too few to trust: raise the rate"
                                    : "")});
}

}  // namespace footfall
