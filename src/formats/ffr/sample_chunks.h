// The chunks of a sampled profile, written and read side by side.
#pragma once

#include <functional>
#include <memory>

#include "model/samples.h"

namespace footfall::ffr {

class ChunkQueue;

class SampleWriter : public SampleSink {
 public:
  // Writes what is left. Even without samples, that says what the events were.
  virtual void finish() = 0;
};

std::unique_ptr<SampleWriter> make_sample_writer(const SampleCatalog& catalog, ChunkQueue& queue,
                                                 uint64_t chunk_nanoseconds);

// `section` gives one of the chunk's sections. Throws BadData.
void read_sample_chunk(const std::function<std::string_view(size_t)>& section,
                       SampleCatalog& catalog, SampleSink& sink);

}  // namespace footfall::ffr
