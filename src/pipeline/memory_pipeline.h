#pragma once

#include <memory>

#include "analysis/memory/config.h"
#include "model/accesses.h"
#include "model/execution.h"
#include "render/report.h"

namespace footfall {

class Crew;
struct MemoryTally;

// Every memory analysis. The caller's thread splits accesses into touches, and the crew takes those
// through linking, the caches, the locality analyses and the causes. The results are the same for
// every size of crew.
class MemoryPipeline {
 public:
  // `input` is the number of the one that it is fed from, where others have pipelines of their own.
  MemoryPipeline(MemoryConfig config, Catalog& catalog, Crew& crew, uint32_t input = 0);
  ~MemoryPipeline();

  AccessConsumer& accesses();
  ExecutionConsumer& executions();
  uint64_t accesses_seen() const;

  // One of these, once every image has finished.
  const MemoryTally& finish();
  void finish(Report& report);

  // The simulated counts so far of the running thread of `image`, a sink that leads to
  // executions().
  std::vector<std::optional<uint64_t>> read_counts(ExecutionSink& image,
                                                   const std::vector<std::string>& events);

 private:
  class Stages;
  std::unique_ptr<Stages> stages_;
};

// Fills in the report's memory, explanation and regions.
void report_tally(const MemoryConfig& config, const Catalog& catalog, const MemoryTally& tally,
                  Report& report);

// Fills in its estimate instead, and says among the losses that it is one.
void report_estimate(const MemoryConfig& config, double rate, const EstimateCounts& counts,
                     Report& report);

}  // namespace footfall
