// An instance of tracefs that is footfall's alone. It is removed however footfall ends, and the
// rest of the machine's tracing is never touched. Make it before any thread.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/descriptor.h"

namespace footfall {

class TracefsInstance {
 public:
  // Throws an Error that says why there can be none.
  TracefsInstance();
  TracefsInstance(const TracefsInstance&) = delete;
  TracefsInstance& operator=(const TracefsInstance&) = delete;
  // Every file of it must be closed by then.
  ~TracefsInstance();

  // Paths are from the instance's folder.
  Descriptor open(const std::string& path, int flags) const;
  std::string read(const std::string& path) const;                 // empty if it is not there
  std::vector<std::string> list(const std::string& folder) const;  // likewise
  bool try_write(const std::string& path, const std::string& text) const;
  void write(const std::string& path, const std::string& text) const;  // throws

 private:
  void start_janitor();

  Descriptor root_;
  std::string folder_;
  Descriptor lifeline_;  // the janitor removes the instance once this is closed
  pid_t janitor_ = -1;
};

}  // namespace footfall
