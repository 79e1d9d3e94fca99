#pragma once

#include <functional>
#include <optional>

#include "memory/core/config.h"
#include "model/accesses.h"

namespace footfall {

// Adds the `misses` column to batches by simulating the first-level cache. An access misses if any
// cache line that it touches misses.
class MissMarker final : public AccessConsumer {
 public:
  // `config` is called only if there is something to simulate. With `keeps_stored`, a batch that
  // already has the column is passed on unchanged.
  MissMarker(const Catalog& catalog, std::function<MemoryConfig()> config, bool keeps_stored,
             AccessConsumer& next)
      : sizes_(catalog),
        make_config_(std::move(config)),
        keeps_stored_(keeps_stored),
        next_(next) {}

  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) override;

 private:
  class Sink;

  const MemoryConfig& config();

  SiteSizes sizes_;
  std::function<MemoryConfig()> make_config_;
  std::optional<MemoryConfig> config_;
  bool keeps_stored_;
  AccessConsumer& next_;
};

}  // namespace footfall
