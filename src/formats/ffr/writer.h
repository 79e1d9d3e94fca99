#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "formats/ffr/sample_chunks.h"
#include "formats/ffr/timeline_chunks.h"
#include "formats/ffr/trace_chunks.h"
#include "model/accesses.h"
#include "model/execution.h"
#include "model/losses.h"

namespace footfall::ffr {

// Writes executions, plain accesses, samples, a timeline or a hardware trace as a .ffr file, a
// chunk at a time, so that the file is readable at every moment. Compression and output run on a
// thread of their own.
class Writer : public ExecutionConsumer, public AccessConsumer {
 public:
  // Takes the file's bytes in order. Once it has thrown Error the writer drops all that follows,
  // so that the program can run to its end.
  using Output = std::function<void(std::string_view)>;

  struct Limits {  // at which a chunk is full; tests lower them
    size_t records = 2 << 20;
    uint64_t nanoseconds = 500'000'000;
  };

  // `metadata` is a JSON object, which the file only carries.
  Writer(Catalog& catalog, std::string_view metadata, Output output, Limits limits);
  ~Writer() override;

  std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& image,
                                             ExecutionSink* parent) override;
  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) override;
  // The catalog must be the same each time.
  SampleSink& samples(const SampleCatalog& catalog);
  TimelineSink& timeline();
  void hardware_trace(const TracePart& part);

  // Once every image has finished.
  void finish(std::string_view metadata, const Losses& losses);

  // Why the output failed, or nothing.
  std::string failure() const;
  uint64_t bytes_written() const;
  uint64_t accesses() const { return accesses_; }

 private:
  Catalog& catalog_;
  Limits limits_;
  std::unique_ptr<ChunkQueue> queue_;
  std::unique_ptr<SampleWriter> samples_;
  std::unique_ptr<TimelineWriter> timeline_;
  uint32_t images_ = 0;
  uint64_t accesses_ = 0;
};

}  // namespace footfall::ffr
