#include "capi/access_stream.h"

#include "base/error.h"

namespace footfall {

class AccessStream::Sink final : public AccessSink {
 public:
  Sink(AccessStream& owner, uint32_t pid) : owner_(owner), pid_(pid) {}

  void accept(const AccessBatch& batch) override {
    if (batch.counted) owner_.write(batch, pid_);
  }
  void end_thread(ThreadId /*thread*/) override {}
  void finish() override {}

 private:
  AccessStream& owner_;
  uint32_t pid_;
};

AccessStream::~AccessStream() {
  is_abandoned_ = true;
  give_turn(true);
}

std::unique_ptr<AccessSink> AccessStream::begin_image(const ImageInfo& image) {
  return std::make_unique<Sink>(*this, image.pid);
}

void AccessStream::give_turn(bool to_reader) {
  const std::lock_guard lock(mutex_);
  is_readers_turn_ = to_reader;
  turn_changed_.notify_all();
}

void AccessStream::await_turn(bool of_reader) {
  std::unique_lock lock(mutex_);
  turn_changed_.wait(lock, [&] { return is_readers_turn_ == of_reader; });
}

size_t AccessStream::fill(std::span<FootfallAccess> out) {
  room_ = out;
  if (!has_ended_ && !out.empty()) {
    give_turn(true);
    if (!has_started_ && !reader_.offer()) throw Error("cannot start a thread");
    has_started_ = true;
    await_turn(false);
  }
  if (failure_) std::rethrow_exception(failure_);
  return out.size() - room_.size();
}

void AccessStream::read() {
  try {
    sources_.read({.accesses = [this]() -> AccessConsumer& { return *this; }});
  } catch (...) {
    failure_ = std::current_exception();
  }
  has_ended_ = true;
  give_turn(false);
}

void AccessStream::write(const AccessBatch& batch, uint32_t pid) {
  for (size_t i = 0; i < batch.size(); ++i) {
    const Site& site = sources_.catalog().site(batch.sites[i]);
    room_[0] = {batch.addresses[i],       batch.time_at(i),
                site.instruction_address, site.size,
                batch.thread_at(i),       pid,
                is_write(batch.sites[i])};
    room_ = room_.subspan(1);
    if (!room_.empty()) continue;
    give_turn(false);
    await_turn(true);
    if (is_abandoned_) throw Abandoned{};
  }
}

}  // namespace footfall
