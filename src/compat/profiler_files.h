#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/memsys/config.h"
#include "memory/core/config.h"
#include "model/accesses.h"
#include "model/losses.h"

namespace footfall {

// Writes memtrace_<pid>.pb and timeseries_<pid>.pb for a running program, as MemSysExplorer's
// profiler does with the same configuration. The files grow in place, so they are readable after a
// kill. After an exec, the previous program's files get the suffix ".before-exec-N". A write
// failure is recorded as a loss, and the program keeps running.
class ProfilerFiles final : public AccessConsumer {
 public:
  ProfilerFiles(memsys::Config config, MemoryConfig memory, const Catalog& catalog, Losses& losses)
      : config_(std::move(config)),
        memory_(std::move(memory)),
        catalog_(catalog),
        losses_(losses) {}

  // Returns the paths of the files that will be written for the process.
  static std::vector<std::string> paths_for(const memsys::Config& config, uint32_t pid);

  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) override;

  // Describes each process's files and totals. Call it after every image has finished.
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
