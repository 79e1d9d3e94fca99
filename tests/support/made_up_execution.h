// Executions of no real program, and a sink that writes down all that it is told.
#pragma once

#include <string>
#include <vector>

#include "model/accesses.h"
#include "model/execution.h"
#include "support/plain_memory.h"

namespace footfall::test {

struct MadeUp {
  std::vector<std::vector<PlainAccess>> accesses;  // by image; `place` is the source line
  uint64_t instructions = 0;
};

// Two processes, one forked from the other, with threads, calls, signals and markers. Equal seeds
// give equal executions, for ever: the stored recording in tests/data is one of them.
MadeUp play_made_up(uint64_t seed, size_t records, Catalog& catalog, ExecutionConsumer& consumer);

// A line of text for each record and event, with ids spelled out, and the call stack's depth.
class Transcript : public ExecutionConsumer {
 public:
  explicit Transcript(const Catalog& catalog) : catalog_(catalog) {}
  std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& image,
                                             ExecutionSink* parent) override;

  std::vector<std::vector<std::string>> images;

 private:
  const Catalog& catalog_;
};

class AccessLog : public AccessConsumer {
 public:
  explicit AccessLog(const Catalog& catalog) : catalog_(catalog) {}
  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) override;

  std::vector<std::vector<PlainAccess>> accesses;  // by image
  uint64_t counted_instructions = 0;

 private:
  const Catalog& catalog_;
};

// As a .ffr file, in chunks of about `chunk_records`.
std::string made_up_recording(uint64_t seed, size_t records, size_t chunk_records);

}  // namespace footfall::test
