#include "memory/cache/instruction_cache.h"

#include <bit>
#include <map>
#include <utility>

#include "memory/cache/cache.h"

namespace footfall {

class InstructionCaches::Sink final : public ExecutionSink {
 public:
  Sink(InstructionCaches& owner, const ImageInfo& image, const Sink* parent)
      : owner_(owner),
        next_(owner.next_.begin_image(image, parent != nullptr ? parent->next_.get() : nullptr)),
        shift_(std::countr_zero(owner.cache_line_bytes_)) {}

  void define(BlockId id, const Block& block) override {
    next_->define(id, block);
    if (id >= blocks_.size()) blocks_.resize(id + size_t{1});
    Code& code = blocks_[id];
    code.record_words = block.record_words;
    code.first_line = block.address >> shift_;
    code.places.clear();
    uint64_t end = block.address;
    for (size_t i = 0; i < block.retired; ++i) {
      end += block.lengths[i];
      if (end <= block.address) continue;
      // A miss is charged to the first instruction that needs the line.
      const Place place = block.places.empty() ? Place{block.function, block.last_source_line}
                                               : Place{block.function, block.places[i].line};
      code.places.resize(((end - 1) >> shift_) - code.first_line + 1, number_of(place));
    }
  }

  void execute(std::span<const uint64_t> records) override {
    const uint64_t* const end = records.data() + records.size();
    uint64_t lookups = 0;
    for (const uint64_t* record = records.data(); record != end; record += record_words(*record)) {
      const Code& code = entry_for(std::span(blocks_), record, end);
      lookups += code.places.size();
      for (size_t i = 0; i < code.places.size(); ++i) {
        const uint64_t line = code.first_line + i;
        if (fetches_.empty() || fetches_.back().line != line)
          fetches_.push_back({line, code.places[i]});
      }
      if (fetches_.size() >= kMostFetches) serve();
    }
    owner_.counts_.lookups += is_counting_ ? lookups : 0;
    next_->execute(records);
  }

  void event(const Event& event) override {
    using enum EventKind;
    if (event.kind == kThreadSwitch || event.kind == kThreadExit || event.kind == kCounting)
      serve();
    if (event.kind == kThreadSwitch) thread_ = static_cast<ThreadId>(event.values[0]);
    if (event.kind == kThreadExit) caches_.erase(thread_);
    if (event.kind == kCounting) is_counting_ = event.values[0] != 0;
    next_->event(event);
  }

  void set_stack(std::span<const Frame> frames) override { next_->set_stack(frames); }
  void mark(const Mark& mark) override { next_->mark(mark); }

  void finish() override {
    serve();
    for (const auto& [place, number] : numbers_) {
      if (misses_[number] > 0) owner_.counts_.misses[place] += misses_[number];
    }
    next_->finish();
  }

 private:
  static constexpr size_t kMostFetches = 1024;

  struct Code {
    uint16_t record_words = kUndefinedBlockWords;
    uint64_t first_line = 0;
    std::vector<uint32_t> places;  // the number of each cache line's
  };

  uint32_t number_of(const Place& place) {
    const uint32_t number = numbers_.try_emplace(place, numbers_.size()).first->second;
    misses_.resize(numbers_.size());
    return number;
  }

  void serve() {
    if (fetches_.empty()) return;
    std::unique_ptr<Cache>& cache = caches_[thread_];
    const CacheShape& shape = owner_.shape_;
    if (!cache)
      cache = Cache::create(
          {(shape.size_bytes >> shift_) / shape.ways, shape.ways, owner_.cache_line_bytes_});
    events_.resize(std::max(events_.size(), 2 * fetches_.size()));
    for (const CacheEvent& event :
         std::span(events_.data(), cache->serve(fetches_, events_.data())))
      misses_[event.origin] += event.is_miss() && is_counting_ ? 1 : 0;
    fetches_.clear();
  }

  InstructionCaches& owner_;
  std::unique_ptr<ExecutionSink> next_;
  unsigned shift_;
  std::vector<Code> blocks_;
  std::map<Place, uint32_t> numbers_;
  std::vector<uint64_t> misses_;  // by the number of a place
  std::map<ThreadId, std::unique_ptr<Cache>> caches_;
  ThreadId thread_ = 0;
  bool is_counting_ = true;
  std::vector<CacheEvent> fetches_;  // Each one's origin is the number of its place.
  std::vector<CacheEvent> events_;
};

std::unique_ptr<ExecutionSink> InstructionCaches::begin_image(const ImageInfo& image,
                                                              ExecutionSink* parent) {
  return std::make_unique<Sink>(*this, image, static_cast<const Sink*>(parent));
}

}  // namespace footfall
