#pragma once

#include <memory>

#include "memory/core/config.h"
#include "memory/core/report.h"
#include "memory/locality/estimate.h"
#include "model/accesses.h"
#include "model/execution.h"
#include "output/report.h"

namespace footfall {

class ThreadPool;
struct RunCounts;

// Every memory analysis. The caller's thread splits accesses into touches, and the pool takes those
// through linking, the caches, the locality analyses and the causes. The results are the same for
// every size of pool.
class MemoryPipeline {
 public:
  // `input` is the number of the one that it is fed from, where others have pipelines of their own.
  MemoryPipeline(MemoryConfig config, Catalog& catalog, ThreadPool& pool, uint32_t input = 0);
  ~MemoryPipeline();

  AccessConsumer& accesses();
  ExecutionConsumer& executions();
  uint64_t accesses_seen() const;

  // Call it once, when every image has finished.
  const RunCounts& finish();

  // The simulated counts so far of the running thread of `image`, a sink that leads to
  // executions().
  std::vector<std::optional<uint64_t>> read_counts(ExecutionSink& image,
                                                   const std::vector<std::string>& events);

 private:
  class Stages;
  std::unique_ptr<Stages> stages_;
};

// Fills in the report's memory, explanation and regions.
void add_memory_results(const MemoryConfig& config, const Catalog& catalog, const RunCounts& counts,
                        Report& report, Losses& losses);

// Fills in its estimate instead, and says among the losses that it is one.
void add_estimate(const MemoryConfig& config, double rate, const EstimateCounts& counts,
                  Report& report, Losses& losses);

}  // namespace footfall
