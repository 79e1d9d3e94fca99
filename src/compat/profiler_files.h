#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/memsys/config.h"
#include "memory/core/config.h"
#include "model/accesses.h"
#include "model/losses.h"

namespace footfall {

// Does what MemSysExplorer's profiler does with a running program: writes memtrace_<pid>.pb and
// timeseries_<pid>.pb as its configuration asks. The files grow in place, so a killed run leaves
// them readable. After an exec, those of the process's earlier program get the ending
// ".before-exec-N". If one cannot be written that is a loss, and the program runs on.
class ProfilerFiles final : public AccessConsumer {
 public:
  ProfilerFiles(memsys::Config config, MemoryConfig memory, const Catalog& catalog, Losses& losses)
      : config_(std::move(config)),
        memory_(std::move(memory)),
        catalog_(catalog),
        losses_(losses) {}

  // The files that a process will get.
  static std::vector<std::string> paths_for(const memsys::Config& config, uint32_t pid);

  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) override;

  // Once every image has finished: what was written, and the totals that the profiler prints.
  std::vector<std::string> notes() const;
  bool has_failed() const { return has_failed_; }

 private:
  class Sink;

  struct Process {
    size_t images = 0;
    std::string note;
  };

  memsys::Config config_;
  MemoryConfig memory_;
  const Catalog& catalog_;
  Losses& losses_;
  std::map<uint32_t, Process> processes_;
  bool has_failed_ = false;
};

}  // namespace footfall
