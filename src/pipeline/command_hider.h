// Hides the credentials in the command lines that inputs hold, on the way to an analysis or a
// writer. A log of lackey's has its command, and so has a recording from an earlier release.
#pragma once

#include <memory>

#include "metadata/credentials.h"
#include "model/accesses.h"
#include "model/execution.h"
#include "model/windows.h"

namespace footfall {

inline ImageInfo with_credentials_hidden(ImageInfo image) {
  image.command = hide_credentials(std::move(image.command));
  return image;
}

class AccessCommandHider final : public AccessConsumer {
 public:
  explicit AccessCommandHider(AccessConsumer& next) : next_(next) {}
  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) override {
    return next_.begin_image(with_credentials_hidden(image));
  }

 private:
  AccessConsumer& next_;
};

class ExecutionCommandHider final : public ExecutionConsumer {
 public:
  explicit ExecutionCommandHider(ExecutionConsumer& next) : next_(next) {}
  std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& image,
                                             ExecutionSink* parent) override {
    return next_.begin_image(with_credentials_hidden(image), parent);
  }

 private:
  ExecutionConsumer& next_;
};

class WindowCommandHider final : public WindowSink {
 public:
  explicit WindowCommandHider(WindowSink& next) : next_(next) {}
  void begin(const SeriesInfo& info) override { next_.begin(hidden(info)); }
  void accept(const Window& window) override { next_.accept(window); }
  void finish(const SeriesInfo& info) override { next_.finish(hidden(info)); }

 private:
  static SeriesInfo hidden(SeriesInfo info) {
    info.command = hide_credentials("", info.command);
    return info;
  }

  WindowSink& next_;
};

}  // namespace footfall
