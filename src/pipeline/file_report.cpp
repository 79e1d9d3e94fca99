#include "pipeline/file_report.h"

#include "pipeline/memory_pipeline.h"

namespace footfall {

Report report_on(Sources& sources) {
  std::optional<MemoryPipeline> analysis;
  const auto begin = [&]() -> AccessConsumer& {
    const uint32_t jobs = sources.options().jobs.value_or(usable_cores());
    return analysis.emplace(sources.memory_config(), sources.catalog(), jobs).consumer();
  };
  sources.read({.accesses = begin, .needs_details = false});

  Report report{sources.metadata(), sources.paths(), sources.losses().list(), std::nullopt};
  if (analysis) report.memory = analysis->finish();
  return report;
}

}  // namespace footfall
