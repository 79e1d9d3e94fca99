// The reuse distance of every access, by address.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/accesses.h"

namespace footfall {

class ReuseMeter;

struct ReuseOptions {
  // If this is unset, an access touches only its start address, whatever its size.
  std::optional<uint32_t> cache_line_bytes;
  // A reuse counts only if the use before it is at most this many accesses back.
  std::optional<uint64_t> window;
};

class ReuseSink {
 public:
  virtual ~ReuseSink() = default;
  // The arrays are parallel, in each image's trace order. A cache line is given by its first byte.
  virtual void accept(std::span<const uint64_t> addresses, std::span<const uint32_t> distances) = 0;
};

class ReuseFinder final : public AccessConsumer {
 public:
  ReuseFinder(const Catalog& catalog, const ReuseOptions& options, ReuseSink& next);
  ~ReuseFinder() override;

  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) override;

  // These cover the counted accesses, and are valid after every image has finished.
  uint64_t touches() const { return touches_; }
  uint64_t reuses() const { return reuses_; }

 private:
  class Sink;

  SiteSizes sizes_;
  ReuseOptions options_;
  ReuseSink& next_;
  std::unique_ptr<ReuseMeter> meter_;
  uint64_t touches_ = 0;
  uint64_t reuses_ = 0;
};

struct DistanceCounts final : ReuseSink {
  void accept(std::span<const uint64_t> addresses, std::span<const uint32_t> distances) override;

  std::vector<uint64_t> by_distance;
};

}  // namespace footfall
