// A private instance of tracefs. It is removed however footfall exits, and the machine's other
// tracing is never touched. Construct it before starting any thread, because it forks.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/descriptor.h"

namespace footfall {

class TracefsInstance {
 public:
  // Throws an Error with the reason if no instance can be made.
  TracefsInstance();
  TracefsInstance(const TracefsInstance&) = delete;
  TracefsInstance& operator=(const TracefsInstance&) = delete;
  // All files that were opened in the instance must be closed first.
  ~TracefsInstance();

  // Paths are relative to the instance's directory.
  Descriptor open(const std::string& path, int flags) const;
  std::string read(const std::string& path) const;                 // empty if it is not there
  std::vector<std::string> list(const std::string& folder) const;  // likewise
  bool try_write(const std::string& path, const std::string& text) const;
  void write(const std::string& path, const std::string& text) const;  // throws

 private:
  void start_cleanup_process();

  Descriptor root_;
  std::string folder_;
  Descriptor cleanup_pipe_;  // closing this pipe makes the cleanup process remove the instance
  pid_t cleanup_pid_ = -1;
};

}  // namespace footfall
