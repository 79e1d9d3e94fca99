// Chunks for a trace that has accesses but no code, as other tools' traces do: written and read
// side by side.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <string_view>

#include "formats/ffr/layout.h"
#include "model/import.h"

namespace footfall::ffr {

class ChunkQueue;

// Adds to `accesses` what it writes.
std::unique_ptr<AccessSink> make_access_writer(const Catalog& catalog, ChunkQueue& queue,
                                               uint32_t number, const ImageInfo& image,
                                               uint64_t& accesses);

class AccessChunkReader {
 public:
  AccessChunkReader(Import import, std::string name)
      : import_(std::move(import)), name_(std::move(name)) {}

  // Throws BadData.
  void read(const std::array<std::string_view, kAccessSections>& sections, uint64_t offset);
  // Ends the images whose last chunk is missing.
  void finish();

 private:
  struct Image {
    std::unique_ptr<AccessBuilder> builder;  // null once it has finished
    uint64_t accesses = 0;
  };

  Import import_;
  std::string name_;
  std::map<uint64_t, Image> images_;
  size_t live_ = 0;
};

}  // namespace footfall::ffr
