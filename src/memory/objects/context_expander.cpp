#include <map>
#include <optional>
#include <utility>

#include "memory/objects/context.h"
#include "memory/objects/layout_replay.h"
#include "memory/objects/sample_builder.h"
#include "memory/objects/sample_schedule.h"
#include "memory/objects/site_refiner.h"
#include "memory/objects/sync_tracker.h"
#include "memory/objects/thread_stacks.h"
#include "model/image_expander.h"

namespace footfall {

namespace {

constexpr size_t kStepWords = 1024;
// A warm-up's probes lie ever further apart.
constexpr uint64_t kLeastProbeInterval = 8009;
constexpr uint64_t kMostProbeInterval = 80'021;

// A block's tags are its function; that again, or kNoFunction if it moves the stack; and its flags.
enum Tag : size_t { kFunction, kFunctionAfter, kFlags };
constexpr uint32_t kNoFunction = UINT32_MAX;
// The flags are those of SyncTracker, and this one.
constexpr uint32_t kPauses = 1U << SyncTracker::kFlagBits;

// The counts of some blocks in one word, so that one addition takes in a block. They are in the
// order of an AccessGroup's.
class BlockSums {
 public:
  BlockSums() = default;
  // Each count starts where its top bit is reached just as it reaches its limit.
  BlockSums(uint64_t most_accesses, uint64_t most_instructions, uint64_t most_words)
      : packed_((kTop - most_accesses) | (kTop - most_instructions) << 32 |
                (kTop - most_words) << 48) {}

  void add(const AccessGroup& block) {
    packed_ += block.accesses | uint64_t{block.writes} << 16 | uint64_t{block.retired} << 32 |
               uint64_t{block.record_words} << 48;
  }
  bool is_at_limit() const { return (packed_ & (kTop | kTop << 32 | kTop << 48)) != 0; }
  uint64_t accesses() const { return packed_ & 0xffff; }
  uint64_t instructions() const { return packed_ >> 32 & 0xffff; }

  // Adds what has come since `earlier` to the node, with `entries`.
  void charge(const BlockSums& earlier, uint64_t entries, CallTree::Node& node) const {
    const uint64_t gained = packed_ - earlier.packed_;
    node.accesses += gained & 0xffff;
    node.instructions += gained >> 32 & 0xffff;
    node.writes += static_cast<uint32_t>(gained) >> 16;
    node.entries += entries;
  }

 private:
  static constexpr uint64_t kTop = 1 << 15;

  uint64_t packed_;
};

}  // namespace

// Records are taken in steps of two passes. The first expands them, and lists the places where the
// function changes, with no branch that depends on the program. The second follows that list.
class ContextExpander::Sink final : public ImageExpander {
 public:
  Sink(ContextExpander& owner, const ImageInfo& image, const Sink* parent,
       std::optional<uint32_t> number)
      : ImageExpander(owner.next_, image, parent),
        catalog_(owner.catalog_),
        context_(owner.context_),
        user_calls_(owner.user_calls_),
        number_(number),
        tree_(owner.context_.calls),
        stacks_(tree_, user_calls_, parent != nullptr ? &parent->stacks_ : nullptr),
        objects_(parent != nullptr ? parent->objects_
                                   : ObjectTracker(owner.catalog_, owner.context_.objects)),
        refiner_(owner.catalog_, objects_),
        samples_(owner.catalog_, owner.cache_line_bytes_, owner.context_.code),
        spins_(owner.catalog_, [this](BlockId id) -> const Block& { return samples_.block(id); }),
        syncs_(owner.catalog_) {
    if (owner.change_ == nullptr) return;
    parent != nullptr && parent->replay_ ? replay_.emplace(*parent->replay_)
                                         : replay_.emplace(*owner.change_, catalog_);
    samples_.relocate = [this, shift = std::countr_zero(owner.cache_line_bytes_)](uint64_t& address,
                                                                                  uint32_t bytes) {
      uint32_t touches = 0;
      const std::vector<LayoutReplay::Piece>& pieces =
          replay_->pieces_of({address, bytes}, objects_);
      for (const LayoutReplay::Piece& piece : pieces)
        CacheLineRange(piece.address, piece.bytes, shift).for_each([&](uint64_t) { ++touches; });
      address = pieces[0].address;
      return touches;
    };
  }

  void define(BlockId id, const Block& block) override {
    const auto function = static_cast<uint32_t>(block.function);
    ImageExpander::define(id, block);
    if (id >= effects_.size()) effects_.resize(id + size_t{1});
    effects_[id] = StackEffect(id, block);
    if (effects_[id].calls) effects_[id].call.user_call = user_calls_.number_of(effects_[id].call);
    if (function >= library_masks_.size()) library_masks_.resize(function + size_t{1});
    library_masks_[function] = user_calls_.is_of_library(block.function) ? UINT32_MAX : 0;
    firsts_[id].tags = {function, block.stack_pointer ? kNoFunction : function,
                        syncs_.define(block) | (spins_.define(id, block) ? kPauses : 0)};
    samples_.define(id, block);
    for (const BlockAccess& access : block.accesses) refiner_.expect(access.site);
  }

  void execute(std::span<const uint64_t> records) override {
    const uint64_t* record = records.data();
    const uint64_t* const end = record + records.size();
    while (record != end) {
      const uint32_t flags = entry_for(std::span(firsts_), record, end).tags[kFlags];
      if ((flags & sync_mask()) != 0) follow_sync(record);
      // The block that fills a sample must be the last of its step.
      const uint64_t half_left = (samples_.places_left() + 1) / 2;
      const BlockSums limits(
          std::min<uint64_t>(kBatchAccesses - size_, is_sampling_   ? half_left
                                                     : is_warming() ? until_probe_
                                                                    : schedule_.accesses_left()),
          is_sampling_ ? half_left : schedule_.instructions_left(),
          std::min<size_t>(end - record, kStepWords));
      const uint64_t* const start = record;
      const Transition last = take_step(record, end, limits);
      record = last.record + record_words(*last.record);
      if ((flags & kPauses) != 0 || spins_.is_in_round())
        spins_.follow({start, record}, batch_.counted);
      if (is_sampling_) {
        for (const uint64_t* next = start; next != record; next += record_words(*next))
          samples_.add(next, batch_.counted || is_warming());
        if (samples_.places_left() == 0) end_sample();
      } else if (is_warming()) {
        until_probe_ -= std::min(until_probe_, last.sums.accesses() - limits.accesses());
        if (until_probe_ == 0) begin_probe();
      } else if (batch_.counted &&
                 schedule_.advance(last.sums.instructions() - limits.instructions(),
                                   last.sums.accesses() - limits.accesses(),
                                   samples_.block(record_block(*last.record)).address)) {
        is_sampling_ = true;
        give({CodeSample::Kind::kBegin});
      }
      if (size_ >= kBatchAccesses || path_change_count_ >= kStepWords) flush();
    }
  }

  void event(const Event& event) override {
    if (replay_) flush();
    if (event.kind != EventKind::kAllocatorCall || event.values[0] != 0) resolve_objects();
    const TypedBlock made = objects_.follow(event, batch_.thread, stacks_.running().frames());
    if (replay_) {
      if (made.object != 0) replay_->add(made, context_.objects);
      for (const Event& mirror : replay_->mirrors_of(event)) remap(mirror);
    }
    if (event.kind >= EventKind::kAllocatorCall && event.kind <= EventKind::kFree) return;

    if (event.kind == EventKind::kGap) {
      has_gap_ = true;
      until_probe_ = probe_interval_ = kLeastProbeInterval;
    }
    if (event.kind == EventKind::kThreadExit || event.kind == EventKind::kGap ||
        (event.kind == EventKind::kCounting && has_gap_) ||
        (event.kind == EventKind::kThreadSwitch && event.values[0] != batch_.thread))
      end_sample();
    ImageExpander::event(event);
    if (stacks_.follow(event, batch_.thread)) forget_function();
    if (event.kind == EventKind::kCounting) {
      spins_.break_round();
    } else if (event.kind == EventKind::kThreadSwitch) {
      refiner_.note_thread_switch();
      spins_.switch_to(batch_.thread);
      syncs_.switch_to(batch_.thread);
      batch_.locks = syncs_.locks();
    } else if (event.kind == EventKind::kThreadExit) {
      spins_.end_thread(batch_.thread);
      syncs_.end_thread(batch_.thread);
    }
  }

  void set_stack(std::span<const Frame> frames) override {
    stacks_.set_stack(frames);
    spins_.break_round();
    syncs_.resume();
    forget_function();
  }

  void finish() override {
    end_sample();
    give({.kind = CodeSample::Kind::kWeights, .weights = schedule_.weights()});
    ImageSpinning found = spins_.finish();
    if (number_ && !found.loops.empty()) context_.spinning[*number_] = std::move(found);
    context_.has_uncharged_sites = user_calls_.is_full();
    ImageExpander::finish();
  }

 private:
  // A block that is followed by another function's, or that has moved the stack.
  struct alignas(32) Transition {
    const uint64_t* record;
    BlockSums sums;  // up to its end
    FunctionId next;
    uint32_t entries;  // 1 unless the block returns to that function
  };

  uint32_t sync_mask() const { return syncs_.wanted(batch_.may_share); }

  bool is_warming() const { return has_gap_ && !batch_.counted; }

  void begin_probe() {
    until_probe_ = probe_interval_ =
        std::min(probe_interval_ + probe_interval_ / 4, kMostProbeInterval);
    is_sampling_ = true;
    give({CodeSample::Kind::kBegin});
  }

  void end_sample() {
    if (!std::exchange(is_sampling_, false)) return;
    CodeSample sample = samples_.take();
    if (is_warming()) {
      sample.kind = CodeSample::Kind::kProbe;
    } else {
      schedule_.note(sample);
    }
    give(std::move(sample));
  }

  void forget_function() {
    function_ = kNoFunction;
    is_entry_ = false;
  }

  // Takes at least one record. It stops at a limit of `start`, or before a block that the
  // SyncTracker or the SpinTracker must see. Returns the last record that it has taken.
  Transition take_step(const uint64_t* record, const uint64_t* end, BlockSums start) {
    if (const uint32_t function = firsts_[record_block(*record)].tags[kFunction];
        function != function_) {
      CallStack& stack = stacks_.running();
      const Frame& caller = stack.at(stack.depth());
      path_ = tree_.child(caller.note, FunctionId{function});
      charged_calls_[path_change_count_] = caller.user_call & library_masks_[function];
      path_changes_[path_change_count_++] = {static_cast<uint32_t>(size_), path_};
    } else {
      is_entry_ = false;
    }
    const Transition* last = nullptr;
    with_best_isa(
        [&](auto isa) { last = expand_records(isa, record, end, start, transitions_.data()); });
    with_best_isa([&](auto) {
      user_calls_.has_any() ? follow_transitions<true>(transitions_.data(), last, start)
                            : follow_transitions<false>(transitions_.data(), last, start);
    });
    function_ = firsts_[record_block(*last->record)].tags[kFunctionAfter];
    size_ += last->sums.accesses() - start.accesses();
    batch_.instructions += last->sums.instructions() - start.instructions();
    return *last;
  }

  // The first pass. The last transition that it lists, and returns, is for the end of the step.
  template <class AnyIsa>
  Transition* expand_records(AnyIsa isa, const uint64_t* record, const uint64_t* const end,
                             BlockSums sums, Transition* transition) {
    const std::span<const AccessGroup> firsts = firsts_;
    // No record that starts before this can be short and reach beyond the end.
    const uint64_t* const stop = end - std::min<size_t>(end - record, AccessGroup::kShortWords - 1);
    const uint32_t rare = sync_mask() | kPauses;
    const size_t offset = size_ - sums.accesses();
    const AccessGroup* block = &firsts[record_block(*record)];
    const auto enter = [&](uint32_t left) {
      const uint32_t entered = block->tags[kFunction];
      transition->next = FunctionId{entered};
      transition += left != entered ? 1 : 0;
    };
    while (true) {
      // This takes any block, and the inner loop only the usual ones.
      expand(isa, *block, record, record < stop, offset + sums.accesses());
      uint32_t function = 0;
      for (size_t words = leading_words(record);;) {
        function = block->tags[kFunctionAfter];
        sums.add(*block);
        transition->record = record;
        transition->sums = sums;
        record += words;
        if (sums.is_at_limit()) return transition;
        __builtin_prefetch(record + kPrefetchWords);
        const uint64_t header = *record;
        words = leading_words(record);
        if (record >= stop || record_block(header) >= firsts.size()) [[unlikely]] {
          break;
        }
        block = &firsts[record_block(header)];
        if (block->short_header != header || (block->tags[kFlags] & rare) != 0) [[unlikely]] {
          break;
        }
        enter(function);
        block->expand_short(isa, record, block->accesses, &addresses_[offset + sums.accesses()],
                            &sites_[offset + sums.accesses()]);
      }
      block = &entry_for(firsts, record, end);
      if ((block->tags[kFlags] & rare) != 0) return transition;
      enter(function);
    }
  }

  // The second pass.
  template <bool HasUserCalls>
  void follow_transitions(Transition* const first, const Transition* const last,
                          BlockSums charged) {
    const StackEffect* const effects = effects_.data();
    const size_t offset = size_ - charged.accesses();
    CallStack::Follower stack(stacks_.running());
    PathChange* change = &path_changes_[path_change_count_];
    const CallTree::Finder paths = tree_.finder();
    const PathId first_path = path_;
    // It has 64 bits, because GCC may spill 32 and reload 64, which stalls the processor.
    size_t path = first_path;
    for (Transition* next = first; next != last; ++next, ++change) {
      const uint64_t* const record = next->record;
      const StackEffect& effect = effects[record_block(*record)];
      const Frame* const left = stack.try_return(effect, record);
      if (left != nullptr && left->caller == next->next) {
        path = left->note;
      } else {
        if (left == nullptr) stack.follow(effect, record, path);
        path = paths.child(stack.top().note, next->next);
      }
      next->entries = effect.returns ? 0 : 1;
      if (HasUserCalls) {
        charged_calls_[change - path_changes_.data()] =
            stack.top().user_call & library_masks_[static_cast<size_t>(next->next)];
      }
      *change = {static_cast<uint32_t>(offset + next->sums.accesses()), static_cast<PathId>(path)};
      __asm__("" : "+r"(next), "+r"(change));  // The compiler would derive many more counters.
    }
    const StackEffect& last_effect = effects[record_block(*last->record)];
    stack.follow(last_effect, last->record, path);
    change = &path_changes_[std::exchange(path_change_count_, change - path_changes_.data())];
    path_ = path;
    const bool is_first_an_entry = std::exchange(is_entry_, !last_effect.returns);
    if (!batch_.counted) return;

    // In a loop of their own, the nodes' cache misses overlap.
    CallTree::Node* const nodes = tree_.nodes.data();
    first->sums.charge(charged, is_first_an_entry ? 1 : 0, nodes[first_path]);
    for (const Transition* next = first; next != last; ++next, ++change)
      next[1].sums.charge(next->sums, next->entries, nodes[change->path]);
  }

  void follow_sync(const uint64_t* record) {
    const auto id = static_cast<BlockId>(record_block(*record));
    const uint32_t flags = firsts_[id].tags[kFlags] & ~kPauses;
    const SyncTracker::Change change =
        syncs_.follow(samples_.block(id), flags, record, stacks_.running().frames());
    for (const ThreadId thread : change.passed)
      order({Ordering::Kind::kBarrier, thread, syncs_.barriers()});
    for (BlockId other = 0; change.new_return != 0 && other < firsts_.size(); ++other) {
      if (samples_.block(other).address == change.new_return)
        firsts_[other].tags[kFlags] |= SyncTracker::kTeamCall;
    }
    if (const HeldLocks locks = syncs_.locks(); locks != batch_.locks) {
      flush();
      batch_.locks = locks;
    }
  }

  // The function changes at each change of path, and the user's call can change only with it.
  void charge_user_calls() {
    for (;; ++charged_changes_) {
      const bool is_last = charged_changes_ + 1 == path_change_count_;
      if (const uint32_t call = charged_calls_[charged_changes_]; call != 0) {
        const size_t start = std::max<size_t>(path_changes_[charged_changes_].position, resolved_);
        const size_t end = is_last ? size_ : path_changes_[charged_changes_ + 1].position;
        user_calls_.charge(call, {&sites_[start], end - start});
      }
      if (is_last) break;
    }
    refiner_.expect(catalog_.site_count());
  }

  // Resolves pending accesses before the object map changes. Allocations are too frequent to flush.
  void resolve_objects() {
    if (size_ == resolved_) return;
    if (user_calls_.has_any()) charge_user_calls();
    refiner_.refine({&addresses_[resolved_], size_ - resolved_}, &sites_[resolved_]);
    resolved_ = size_;
    charged_changes_ = path_change_count_ - 1;
  }

  void flush() override {
    resolve_objects();
    batch_.paths = {path_changes_.data(), path_change_count_};
    resolved_ = charged_changes_ = 0;
    ImageExpander::flush();
    path_changes_[0] = {0, path_};
    charged_calls_[0] = charged_calls_[path_change_count_ - 1];
    path_change_count_ = 1;
  }

  void pass_on(const AccessBatch& batch) override {
    ImageExpander::pass_on(replay_ ? replay_->moved(batch, objects_) : batch);
  }

  Catalog& catalog_;
  Context& context_;
  UserCalls& user_calls_;
  std::optional<uint32_t> number_;
  CallTree& tree_;
  ThreadStacks stacks_;
  ObjectTracker objects_;
  SiteRefiner refiner_;
  SampleBuilder samples_;
  SampleSchedule schedule_;
  SpinTracker spins_;
  SyncTracker syncs_;
  std::optional<LayoutReplay> replay_;
  std::vector<StackEffect> effects_;     // by block id
  std::vector<uint32_t> library_masks_;  // by function: all ones for a library's, or else 0

  uint32_t function_ = kNoFunction;  // that of path_, if the stack has not moved since
  bool is_entry_ = false;            // whether the next function is reached by a call or a jump
  PathId path_ = 0;
  bool is_sampling_ = false;
  bool has_gap_ = false;
  uint64_t probe_interval_ = kLeastProbeInterval;
  uint64_t until_probe_ = kLeastProbeInterval;
  size_t resolved_ = 0;  // how many accesses of the batch have been resolved to objects
  std::array<Transition, kStepWords> transitions_;  // of the present step
  size_t path_change_count_ = 1;
  std::array<PathChange, 2 * kStepWords + 1> path_changes_{};
  // For each of those changes, the user's call that a library's function is charged to, or 0.
  std::array<uint32_t, 2 * kStepWords + 1> charged_calls_{};
  size_t charged_changes_ = 0;  // the first change whose accesses may not all have been charged
};

std::unique_ptr<ExecutionSink> ContextExpander::begin_image(const ImageInfo& image,
                                                            ExecutionSink* parent) {
  return std::make_unique<Sink>(*this, image, static_cast<const Sink*>(parent),
                                next_image_ ? std::optional(next_image_()) : std::nullopt);
}

}  // namespace footfall
