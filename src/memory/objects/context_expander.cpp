#include <map>
#include <optional>
#include <utility>

#include "memory/objects/context.h"
#include "memory/objects/object_tracker.h"
#include "memory/objects/site_refiner.h"
#include "model/call_stack.h"
#include "model/image_expander.h"

namespace footfall {

namespace {

// Dependences are traced in the last accesses of each period. Long executions are sampled less
// often, and the periods are prime to avoid aliasing with loops.
constexpr uint64_t kEarlyTracePeriod = 10'007;
constexpr uint64_t kEarlyAccesses = 4'000'000;
constexpr uint64_t kLateTracePeriod = 160'001;
constexpr uint64_t kTracedAccesses = 400;
constexpr uint64_t kSampledAccesses = 300;

constexpr uint32_t kNoFunction = UINT32_MAX;

}  // namespace

class ContextExpander::Sink final : public ImageExpander {
 public:
  Sink(ContextExpander& owner, const ImageInfo& image, const Sink* parent,
       std::optional<uint32_t> number)
      : ImageExpander(owner.next_.begin_image(image)),
        spinning_(owner.context_.spinning),
        number_(number),
        tree_(owner.context_.calls),
        objects_(parent != nullptr ? parent->objects_
                                   : ObjectTracker(owner.catalog_, owner.context_.objects)),
        refiner_(owner.catalog_, objects_),
        segments_(owner.context_.segments),
        tracer_(owner.context_.dependences),
        spins_(owner.catalog_, [this](BlockId id) -> const Block& { return tracer_.block(id); }) {
    if (parent != nullptr) inherited_ = *parent->thread_;
  }

  void define(BlockId id, const Block& block) override {
    ImageExpander::define(id, block);
    if (id >= effects_.size()) effects_.resize(id + size_t{1});
    effects_[id] = {StackEffect(block), spins_.define(id, block)};
    // A `pause` takes the branch of calls and returns in fill(), so other blocks need no test for
    // it.
    if (effects_[id].pauses) firsts_[id].moves_stack = 1;
    tracer_.define(id, block);
    for (const BlockAccess& access : block.accesses) refiner_.expect(access.site);
  }

  void execute(std::span<const uint64_t> records) override {
    const uint64_t* record = records.data();
    const uint64_t* const end = record + records.size();
    while (record != end) {
      const uint64_t left = trace_end_ - (accesses_ + size_);
      const uint64_t step = left > kTracedAccesses    ? left - kTracedAccesses
                            : left > kSampledAccesses ? left - kSampledAccesses
                                                      : left;
      const uint64_t* const start = record;
      const size_t limit = std::min<uint64_t>(kBatchAccesses, size_ + step);
      with_best_isa([&](auto isa) { record = fill(isa, record, end, limit); });
      if (std::exchange(has_paused_, false) || spins_.is_in_round())
        spins_.follow({start, record}, batch_.segment, batch_.counted);
      if (left <= kTracedAccesses)
        tracer_.follow({start, record}, left <= kSampledAccesses && batch_.counted);
      if (accesses_ + size_ >= trace_end_) {
        trace_end_ += trace_end_ < kEarlyAccesses ? kEarlyTracePeriod : kLateTracePeriod;
        tracer_.restart();
      }
      if (size_ >= kBatchAccesses) flush();
    }
  }

  void event(const Event& event) override {
    if (event.kind != EventKind::kAllocatorCall || event.values[0] != 0) resolve_objects();
    objects_.follow(event, batch_.thread, thread_->stack.frames());
    if (event.kind >= EventKind::kAllocatorCall && event.kind <= EventKind::kFree) return;

    ImageExpander::event(event);
    segments_.follow(event, batch_.thread);
    if (const SegmentId segment = segments_.segment_of(batch_.thread); segment != batch_.segment) {
      flush();
      batch_.segment = segment;
    }
    if (event.kind == EventKind::kCounting) spins_.break_round();
    follow_thread(event);
  }

  void set_stack(std::span<const Frame> frames) override {
    thread_->stack.assign(frames);
    thread_->paths.clear();
    spins_.break_round();
    resume();
  }

  void finish() override {
    ImageSpinning found = spins_.finish();
    if (number_ && !found.loops.empty()) spinning_[*number_] = std::move(found);
    ImageExpander::finish();
  }

 private:
  struct Thread {
    CallStack stack;
    std::vector<PathId> paths;  // of each frame's caller
  };

  struct Effect {
    StackEffect stack;
    bool pauses = false;
  };

  struct Counts {
    uint64_t instructions = 0;
    uint64_t accesses = 0;
    uint64_t writes = 0;
  };

  void follow_thread(const Event& event) {
    if (event.kind == EventKind::kThreadSwitch) {
      thread_ = &threads_.try_emplace(batch_.thread, std::exchange(inherited_, {})).first->second;
      tracer_.restart();
      spins_.switch_to(batch_.thread);
    } else if (event.kind == EventKind::kThreadExit) {
      threads_.erase(batch_.thread);
      thread_ = &inherited_;
      spins_.end_thread(batch_.thread);
    } else if (event.kind == EventKind::kSignalEnter || event.kind == EventKind::kSignalReturn) {
      thread_->stack.follow(event);
    } else {
      return;
    }
    resume();
  }

  // Updates the call paths after an event or set_stack() has changed the running thread's stack.
  void resume() {
    const std::span<const Frame> frames = thread_->stack.frames();
    std::vector<PathId>& paths = thread_->paths;
    if (paths.size() > frames.size()) paths.resize(frames.size());
    for (const Frame& frame : frames.subspan(paths.size())) {
      const PathId above = paths.empty() ? 0 : paths.back();
      paths.push_back(frame.is_signal ? above : tree_.child(above, frame.caller));
    }
    function_ = kNoFunction;
    is_entry_ = returned_to_ = 0;
  }

  // Returns the first record that comes at or after `limit` accesses of the batch.
  template <class AnyIsa>
  const uint64_t* fill(AnyIsa isa, const uint64_t* record, const uint64_t* end, size_t limit) {
    const std::span<const AccessGroup> firsts = firsts_;
    size_t size = size_;
    uint64_t instructions = batch_.instructions;
    uint64_t writes = writes_;
    uint32_t function = function_;
    auto paths = Vector<PathId, 16>{} + path_;
    while (record != end && size < limit) {
      __builtin_prefetch(record + kPrefetchWords);
      const AccessGroup& first = entry_for(firsts, record, end);
      const size_t words = record_words(*record);
      const size_t accesses = first.accesses;
      if (first.function != function) {
        function = first.function;
        charge_path({instructions, size, writes});
        enter(FunctionId{function});
        paths = Vector<PathId, 16>{} + path_;
      }
      instructions += first.retired;
      writes += first.writes;
      expand(isa, first, record, size,
             [&](size_t at) { std::memcpy(&paths_[at], &paths, sizeof paths); });
      if (first.moves_stack != 0) {
        const Effect& effect = effects_[record_block(*record)];
        if (effect.pauses) [[unlikely]] {
          has_paused_ = true;
        }
        if (!effect.pauses || effect.stack.moves) {
          move_stack(effect.stack, record);
          function = kNoFunction;
        }
      }
      size += accesses;
      record += words;
    }
    size_ = size;
    batch_.instructions = instructions;
    writes_ = writes;
    function_ = function;
    return record;
  }

  // Adds to the current call path what the batch has gained since the previous call.
  void charge_path(const Counts& now) {
    if (batch_.counted) {
      CallTree::Node& node = tree_.nodes[path_];
      node.entries += charged_entry_;
      node.instructions += now.instructions - charged_.instructions;
      node.accesses += now.accesses - charged_.accesses;
      node.writes += now.writes - charged_.writes;
    }
    charged_entry_ = 0;
    charged_ = now;
  }

  void enter(FunctionId function) {
    const std::vector<PathId>& paths = thread_->paths;
    const PathId caller = std::exchange(returned_to_, 0);
    const bool is_back = caller != 0 && tree_.nodes[caller].function == function;
    path_ = is_back ? caller : tree_.child(paths.empty() ? 0 : paths.back(), function);
    charged_entry_ = std::exchange(is_entry_, 1);
  }

  void move_stack(const StackEffect& effect, const uint64_t* record) {
    Thread& thread = *thread_;
    thread.stack.follow(effect, record);
    const size_t kept = thread.stack.depth() - (effect.calls ? 1 : 0);
    for (; thread.paths.size() > kept; thread.paths.pop_back()) returned_to_ = thread.paths.back();
    is_entry_ = effect.returns ? 0 : 1;
    if (!effect.calls) return;
    thread.paths.push_back(path_);
    returned_to_ = 0;
  }

  // Resolves pending accesses before the object map changes. Allocations are too frequent to flush.
  void resolve_objects() {
    static_assert(kBatchCapacity + 64 <= SiteRefiner::kMostAccesses);
    if (size_ > resolved_)
      refiner_.refine({&addresses_[resolved_], size_ - resolved_}, &sites_[resolved_],
                      &refined_[resolved_]);
    resolved_ = size_;
  }

  void flush() override {
    resolve_objects();
    charge_path({batch_.instructions, size_, writes_});
    batch_.paths = {paths_.data(), size_};
    accesses_ += size_;
    charged_ = {};
    resolved_ = writes_ = 0;
    send(refined_.data());
  }

  std::map<uint32_t, ImageSpinning>& spinning_;
  std::optional<uint32_t> number_;
  CallTree& tree_;
  ObjectTracker objects_;
  SiteRefiner refiner_;
  SegmentTracker segments_;
  DependenceTracer tracer_;
  SpinTracker spins_;
  std::vector<Effect> effects_;  // by block id
  bool has_paused_ = false;      // in the latest call of fill()

  std::map<ThreadId, Thread> threads_;
  Thread inherited_;  // what the first thread starts from, after a fork
  Thread* thread_ = &inherited_;
  PathId path_ = 0;
  uint32_t function_ = kNoFunction;  // path_'s function, or kNoFunction if it is stale
  uint64_t is_entry_ = 0;            // whether the next function is reached by a call or a jump
  uint64_t charged_entry_ = 0;       // 1 if an entry into path_ has yet to be counted
  PathId returned_to_ = 0;           // the caller of the frame that has just ended

  uint64_t accesses_ = 0;  // before the batch
  uint64_t trace_end_ = kEarlyTracePeriod;
  uint64_t writes_ = 0;  // in the batch
  Counts charged_;
  size_t resolved_ = 0;  // how many accesses of the batch have been resolved to objects
  std::array<PathId, kBatchCapacity> paths_{};
  std::array<SiteId, kBatchCapacity> refined_{};
};

std::unique_ptr<ExecutionSink> ContextExpander::begin_image(const ImageInfo& image,
                                                            ExecutionSink* parent) {
  return std::make_unique<Sink>(*this, image, static_cast<const Sink*>(parent),
                                next_image_ ? std::optional(next_image_()) : std::nullopt);
}

}  // namespace footfall
