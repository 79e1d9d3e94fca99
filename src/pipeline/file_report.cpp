#include "pipeline/file_report.h"

#include "pipeline/memory_pipeline.h"

namespace footfall {

Report report_on(Sources& sources) {
  std::optional<MemoryPipeline> analysis;
  const auto begin = [&]() -> MemoryPipeline& {
    if (analysis) return *analysis;
    return analysis.emplace(sources.memory_config(), sources.catalog(),
                            sources.options().jobs.value_or(usable_cores()));
  };
  sources.read({.accesses = [&]() -> AccessConsumer& { return begin().accesses(); },
                .executions = [&]() -> ExecutionConsumer& { return begin().executions(); },
                .needs_details = false});

  Report report{sources.metadata(), sources.paths(), sources.losses().list()};
  if (analysis) analysis->finish(report);
  return report;
}

}  // namespace footfall
