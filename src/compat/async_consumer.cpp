#include "compat/async_consumer.h"

#include <map>

#include "base/background_queue.h"

namespace footfall {

namespace {

constexpr size_t kChunkAccesses = 8192;
constexpr size_t kChunkCalls = 1024;
constexpr size_t kChunksInFlight = 16;

struct Call {
  enum Kind { kBegin, kAccept, kEndThread, kFinish };
  Kind kind;
  size_t image;
  AccessBatch batch{};  // its columns point into the chunk
};

struct Chunk {
  template <class T>
  struct Column {
    std::span<const T> keep(std::span<const T> part, size_t at) {
      std::ranges::copy(part, values->begin() + at);
      return {values->data() + at, part.size()};
    }
    // The array is uninitialised, so a column that no batch has takes no physical memory.
    std::unique_ptr<std::array<T, kChunkAccesses>> values =
        std::make_unique_for_overwrite<std::array<T, kChunkAccesses>>();
  };

  AccessBatch keep(AccessBatch batch) {
    batch.addresses = addresses.keep(batch.addresses, accesses);
    batch.sites = sites.keep(batch.sites, accesses);
    batch.threads = threads.keep(batch.threads, accesses);
    batch.times = times.keep(batch.times, accesses);
    batch.leads = leads.keep(batch.leads, accesses);
    batch.misses = misses.keep(batch.misses, accesses);
    accesses += batch.size();
    return batch;
  }

  std::vector<Call> calls;
  std::vector<ImageInfo> begun;
  size_t accesses = 0;
  Column<uint64_t> addresses;
  Column<SiteId> sites;
  Column<ThreadId> threads;
  Column<uint64_t> times;
  Column<uint64_t> leads;
  Column<bool> misses;
};

}  // namespace

class AsyncConsumer::Queue {
 public:
  explicit Queue(AccessConsumer& next)
      : next_(next), chunks_(kChunksInFlight, [this](const Chunk& chunk) { deliver(chunk); }) {}

  size_t begin(const ImageInfo& image) {
    chunks_.current().begun.push_back(image);
    add({Call::kBegin, images_});
    return images_++;
  }

  void accept(size_t image, const AccessBatch& batch) {
    size_t first = 0;
    do {
      Chunk& chunk = chunks_.current();
      const size_t count = std::min(batch.size() - first, kChunkAccesses - chunk.accesses);
      add({Call::kAccept, image, chunk.keep(batch.slice(first, count))});
      first += count;
    } while (first < batch.size());
  }

  void add(const Call& call) {
    Chunk& chunk = chunks_.current();
    chunk.calls.push_back(call);
    if (chunk.accesses < kChunkAccesses && chunk.calls.size() < kChunkCalls) return;
    chunks_.submit();
    Chunk& empty = chunks_.current();
    empty.calls.clear();
    empty.begun.clear();
    empty.accesses = 0;
  }

  void finish() {
    chunks_.submit();
    chunks_.finish();
  }

 private:
  void deliver(const Chunk& chunk) {
    auto begun = chunk.begun.begin();
    for (const Call& call : chunk.calls) {
      std::unique_ptr<AccessSink>& sink = sinks_[call.image];
      switch (call.kind) {
        case Call::kBegin:
          sink = next_.begin_image(*begun++);
          break;
        case Call::kAccept:
          sink->accept(call.batch);
          break;
        case Call::kEndThread:
          sink->end_thread(call.batch.thread);
          break;
        case Call::kFinish:
          sink->finish();
          sinks_.erase(call.image);
      }
    }
  }

  size_t images_ = 0;
  AccessConsumer& next_;
  std::map<size_t, std::unique_ptr<AccessSink>> sinks_;  // for the worker thread only
  BackgroundQueue<Chunk> chunks_;                        // last, so that its thread stops first
};

class AsyncConsumer::Sink final : public AccessSink {
 public:
  Sink(Queue& queue, const ImageInfo& image) : queue_(queue), image_(queue.begin(image)) {}

  void accept(const AccessBatch& batch) override { queue_.accept(image_, batch); }
  void end_thread(ThreadId thread) override { queue_.add({Call::kEndThread, image_, {thread}}); }
  void finish() override { queue_.add({Call::kFinish, image_}); }

 private:
  Queue& queue_;
  size_t image_;
};

AsyncConsumer::AsyncConsumer(AccessConsumer& next) : queue_(std::make_unique<Queue>(next)) {}
AsyncConsumer::~AsyncConsumer() = default;

std::unique_ptr<AccessSink> AsyncConsumer::begin_image(const ImageInfo& image) {
  return std::make_unique<Sink>(*queue_, image);
}

void AsyncConsumer::finish() { queue_->finish(); }

}  // namespace footfall
