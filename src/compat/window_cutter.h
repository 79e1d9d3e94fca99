#pragma once

#include <set>

#include "model/accesses.h"
#include "model/windows.h"

namespace footfall {

struct WindowShape {
  uint32_t accesses = 2000;
  uint32_t cache_line_bytes = 64;
  unsigned hll_bits = 8;
  bool is_exact = true;
  bool is_estimated = true;
};

// Cuts each thread's counted accesses into windows, and emits each window as it fills. A thread's
// last, partial window is emitted when the thread ends. The series is named after the first image.
class WindowCutter final : public AccessConsumer {
 public:
  WindowCutter(const Catalog& catalog, const WindowShape& shape, WindowSink& next);

  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) override;

  // Call this after every image has finished.
  void finish();
  uint64_t windows() const { return windows_; }
  bool has_sizes() const { return info_.has_sizes; }

 private:
  class Sink;

  void begin_series();

  SiteSizes sizes_;
  WindowShape shape_;
  WindowSink& next_;
  SeriesInfo info_;
  bool has_begun_ = false;
  std::set<ThreadId> threads_;
  uint64_t windows_ = 0;
};

}  // namespace footfall
