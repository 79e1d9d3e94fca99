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

// Runs every memory analysis. The caller's thread finds each access's call path. The
// pool finds its object, condenses the accesses into epochs, and runs the locality, cache, time and
// cause stages on those. The results do not depend on the pool's size.
class MemoryPipeline {
 public:
  // `input` is the index of the input that feeds this pipeline, if each input has its own.
  MemoryPipeline(MemoryConfig config, Catalog& catalog, ThreadPool& pool, uint32_t input = 0);
  ~MemoryPipeline();

  AccessConsumer& accesses();
  ExecutionConsumer& executions();
  uint64_t accesses_seen() const;
  // As predicted for the latest accesses that have warmed a burst up.
  double ns_per_access();
  // Likewise for an instruction or an access. Call ns_per_access() first, which waits for them.
  double ns_per_work() const;
  // How many times over the misses of all warm-ups would have filled a core's own caches. It does
  // not wait for the accesses that are still being analysed.
  double cache_fills() const;
  // How many page faults have been counted because they were due. It does not wait either.
  uint64_t due_faults_met() const;
  // As in PresumedDistances, for the latest accesses. They do not wait either.
  double survey_progress() const;
  double survey_need() const;

  // Must be called exactly once, after every image has finished.
  RunCounts& finish();

  // Returns the simulated counts so far of the current thread of `image`, which must be a sink that
  // feeds executions().
  std::vector<std::optional<uint64_t>> read_counts(ExecutionSink& image,
                                                   const std::vector<std::string>& events);

 private:
  class Stages;
  std::unique_ptr<Stages> stages_;
};

// Adds the memory, explanation and region results to `report`. It completes `counts` with what only
// all the images together can tell, so call it once.
void add_memory_results(const MemoryConfig& config, const Catalog& catalog, RunCounts& counts,
                        const RunMetadata& metadata, Report& report, Losses& losses);

// Adds an estimated miss curve to `report`, and notes in `losses` that it is an estimate.
void add_estimate(const MemoryConfig& config, double rate, const EstimateCounts& counts,
                  Report& report, Losses& losses);

}  // namespace footfall
