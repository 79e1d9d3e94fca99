#include "recorders/execution_tee.h"

#include <algorithm>

namespace footfall {

namespace {

struct ImageTee final : ExecutionSink {
  void define(BlockId id, const Block& block) override {
    for (const auto& sink : sinks) sink->define(id, block);
  }
  void execute(std::span<const uint64_t> records) override {
    for (const auto& sink : sinks) sink->execute(records);
  }
  void event(const Event& event) override {
    for (const auto& sink : sinks) sink->event(event);
  }
  void set_stack(std::span<const Frame> frames) override {
    for (const auto& sink : sinks) sink->set_stack(frames);
  }
  void mark(const Mark& mark) override {
    for (const auto& sink : sinks) sink->mark(mark);
  }
  void finish() override {
    for (const auto& sink : sinks) sink->finish();
  }
  bool wants_records() const override {
    return std::ranges::any_of(sinks, [](const auto& sink) { return sink->wants_records(); });
  }

  std::vector<std::unique_ptr<ExecutionSink>> sinks;
};

}  // namespace

std::unique_ptr<ExecutionSink> ExecutionTee::begin_image(const ImageInfo& image,
                                                         ExecutionSink* parent) {
  if (consumers_.size() == 1) return consumers_[0]->begin_image(image, parent);
  auto tee = std::make_unique<ImageTee>();
  for (size_t i = 0; i < consumers_.size(); ++i) {
    tee->sinks.push_back(consumers_[i]->begin_image(
        image, parent != nullptr ? static_cast<const ImageTee*>(parent)->sinks[i].get() : nullptr));
  }
  return tee;
}

}  // namespace footfall
