// Stages that change what an input says of its processes, and pass all else on as it is. The
// sources use them to hide the credentials in command lines, which lackey's logs and the recordings
// of earlier releases hold.
#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "metadata/credentials.h"
#include "model/accesses.h"
#include "model/execution.h"
#include "model/windows.h"

namespace footfall {

using EditImage = std::function<ImageInfo(ImageInfo)>;

// It hides the credentials in each process's command, and adds its pid to `pids`.
inline EditImage credential_hider(bool shows_credentials, std::vector<uint32_t>& pids) {
  return [shows_credentials, &pids](ImageInfo image) {
    pids.push_back(image.pid);
    if (!shows_credentials) image.command = hide_credentials(std::move(image.command));
    return image;
  };
}

class AccessImageEditor final : public AccessConsumer {
 public:
  AccessImageEditor(EditImage edit, AccessConsumer& next) : edit_(std::move(edit)), next_(next) {}
  std::unique_ptr<AccessSink> begin_image(const ImageInfo& image) override {
    return next_.begin_image(edit_(image));
  }

 private:
  EditImage edit_;
  AccessConsumer& next_;
};

class ExecutionImageEditor final : public ExecutionConsumer {
 public:
  ExecutionImageEditor(EditImage edit, ExecutionConsumer& next)
      : edit_(std::move(edit)), next_(next) {}
  std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& image,
                                             ExecutionSink* parent) override {
    return next_.begin_image(edit_(image), parent);
  }

 private:
  EditImage edit_;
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
