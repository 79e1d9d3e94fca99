// memtrace_<pid>.pb: a time, a thread, an address, a direction and hit or miss for each access.
#pragma once

#include "base/input.h"
#include "base/output.h"
#include "model/import.h"

namespace footfall::memsys {

void read_memtrace(Input& input, const Import& import);

// Writes one event a message, as the profiler does. Batches must have their misses.
class MemtraceWriter final : public FlatConsumer {
 public:
  explicit MemtraceWriter(OutputFile& file) : file_(file) {}

 private:
  void take(const AccessBatch& batch) override;

  OutputFile& file_;
};

}  // namespace footfall::memsys
