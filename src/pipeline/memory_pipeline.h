#pragma once

#include <memory>

#include "analysis/memory/config.h"
#include "analysis/memory/report.h"
#include "model/accesses.h"

namespace footfall {

// Every memory analysis, spread over threads. The caller's thread splits accesses into touches;
// the locality analyses and the caches each take them on a thread of their own, as far as `jobs`
// allows. The results are the same for every `jobs`.
class MemoryPipeline {
 public:
  MemoryPipeline(MemoryConfig config, const Catalog& catalog, uint32_t jobs);
  ~MemoryPipeline();

  AccessConsumer& consumer();
  uint64_t accesses_seen() const;

  // Once every image has finished.
  MemoryReport finish();

 private:
  class Stages;
  std::unique_ptr<Stages> stages_;
};

}  // namespace footfall
