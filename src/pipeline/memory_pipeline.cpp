#include "pipeline/memory_pipeline.h"

#include "analysis/memory/summary.h"
#include "base/broadcast.h"

namespace footfall {

namespace {
constexpr size_t kParcelsInFlight = 32;
}

class MemoryPipeline::Stages final : public ParcelOutlet {
 public:
  Stages(MemoryConfig config, const Catalog& catalog, uint32_t jobs)
      : config_(std::move(config)),
        catalog_(catalog),
        locality_(config_),
        caches_(config_),
        parcels_(kParcelsInFlight,
                 {[this](const TouchParcel& parcel) { caches_.fold(parcel); },
                  [this](const TouchParcel& parcel) { locality_.fold(parcel); }},
                 jobs - 1),
        splitter_(catalog, config_.line_bytes, *this) {}

  TouchParcel& current() override { return parcels_.current(); }
  void submit() override { parcels_.submit(); }

  TouchSplitter& splitter() { return splitter_; }

  MemoryReport finish() {
    splitter_.flush();
    parcels_.finish();
    return summarise(config_, catalog_, splitter_.counts(), locality_, caches_);
  }

 private:
  MemoryConfig config_;
  const Catalog& catalog_;
  LocalityAnalysis locality_;
  CacheAnalysis caches_;
  Broadcast<TouchParcel> parcels_;
  TouchSplitter splitter_;
};

MemoryPipeline::MemoryPipeline(MemoryConfig config, const Catalog& catalog, uint32_t jobs)
    : stages_(std::make_unique<Stages>(std::move(config), catalog, jobs)) {}

MemoryPipeline::~MemoryPipeline() = default;

AccessConsumer& MemoryPipeline::consumer() { return stages_->splitter(); }
uint64_t MemoryPipeline::accesses_seen() const { return stages_->splitter().accesses_seen(); }
MemoryReport MemoryPipeline::finish() { return stages_->finish(); }

}  // namespace footfall
