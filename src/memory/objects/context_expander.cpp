#include <map>
#include <optional>
#include <utility>

#include "memory/objects/block_sums.h"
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
constexpr uint64_t kMostStepInstructions = 1 << 14;
constexpr size_t kMostPathChanges = 2 * kStepWords + 1;
// A warm-up's probes lie ever further apart.
constexpr uint64_t kLeastProbeInterval = 8009;
constexpr uint64_t kMostProbeInterval = 80'021;
constexpr uint64_t kInstructionsLikeAnAccess = 16;  // for code that makes few

// A block's tag is twice its function, plus this if it moves the stack.
constexpr uint32_t kMovesStack = 1;
constexpr size_t kMostAllocations = 256;  // in a batch
// A block's flags are those of SyncTracker, and this one.
constexpr uint32_t kPauses = 1U << SyncTracker::kFlagBits;

bool is_allocator_event(EventKind kind) {
  return kind >= EventKind::kAllocatorCall && kind <= EventKind::kFree;
}

bool changes_owners(EventKind kind) {
  using enum EventKind;
  return is_allocator_event(kind) || kind == kThreadStart || kind == kThreadExit || kind == kGap ||
         kind == kMap || kind == kUnmap || kind == kAdvise || kind == kModule ||
         kind == kVariable || kind == kVariableType;
}

}  // namespace

// Records are taken in steps of three passes. The first expands them, and lists the places where
// the function changes, with no branch that depends on the program. The second follows that list.
class ContextExpander::Sink final : public ImageExpander {
 public:
  Sink(ContextExpander& owner, const ImageInfo& image, const Sink* parent,
       std::optional<uint32_t> number)
      : ImageExpander(owner.next_, image, parent, &owner.catalog_),
        catalog_(owner.catalog_),
        context_(owner.context_),
        user_calls_(owner.user_calls_),
        number_(number),
        tree_(owner.context_.calls),
        stacks_(tree_, user_calls_, parent != nullptr ? &parent->stacks_ : nullptr),
        allocation_sites_(owner.catalog_),
        samples_(owner.catalog_, blocks_, owner.cache_line_bytes_, owner.context_.code),
        spins_(owner.catalog_, [this](BlockId id) -> const Block& { return blocks_[id]; }),
        syncs_(owner.catalog_) {
    if (owner.change_ == nullptr) {
      if (parent == nullptr)
        next().refine_with(
            std::make_shared<SiteRefiner>(catalog_, ObjectTracker(catalog_, context_.objects)));
      return;
    }
    // A replay moves the addresses of samples, so it must know the objects on this thread.
    refiner_.emplace(catalog_, parent != nullptr ? parent->refiner_->tracker()
                                                 : ObjectTracker(catalog_, context_.objects));
    parent != nullptr && parent->replay_ ? replay_.emplace(*parent->replay_)
                                         : replay_.emplace(*owner.change_, catalog_);
    samples_.relocate = [this, shift = std::countr_zero(owner.cache_line_bytes_)](uint64_t& address,
                                                                                  uint32_t bytes) {
      uint32_t touches = 0;
      const std::vector<LayoutReplay::Piece>& pieces =
          replay_->pieces_of({address, bytes}, refiner_->tracker());
      for (const LayoutReplay::Piece& piece : pieces)
        CacheLineRange(piece.address, piece.bytes, shift).for_each([&](uint64_t) { ++touches; });
      address = pieces[0].address;
      return touches;
    };
  }

  void define(BlockId id, const Block& block) override {
    const auto function = static_cast<uint32_t>(block.function);
    ImageExpander::define(id, block);
    effects_.grow(id + size_t{1});
    if (id >= flags_.size()) flags_.resize(id + size_t{1});
    effects_[id] = StackEffect(id, block);
    if (effects_[id].calls) effects_[id].call.user_call = user_calls_.number_of(effects_[id].call);
    if (function >= library_masks_.size()) library_masks_.resize(function + size_t{1});
    library_masks_[function] = user_calls_.is_of_library(block.function) ? UINT32_MAX : 0;
    firsts_[id].tag = 2 * function + (block.stack_pointer ? kMovesStack : 0);
    flags_[id] = 0;
    add_flags(id, syncs_.define(block) | (spins_.define(id, block) ? kPauses : 0));
    blocks_.define(id, block);
    samples_.forget(id);
  }

  void execute(std::span<const uint64_t> records) override {
    if (batch_.may_share && (watched_flags_ & SyncTracker::kLockCall) == 0) {
      watched_flags_ |= SyncTracker::kLockCall;
      for (BlockId id = 0; id < flags_.size(); ++id) add_flags(id, 0);
    }
    const uint64_t* record = records.data();
    const uint64_t* const end = record + records.size();
    while (record != end) {
      entry_for(firsts_.span(), record, end);
      const uint32_t flags = flags_[record_block(*record)];
      if ((flags & sync_mask()) != 0) follow_sync(record);
      // The block that fills a sample must be the last of its step.
      const uint64_t half_left = (samples_.places_left() + 1) / 2;
      const Work most = is_sampling_ ? Work{half_left, half_left}
                        : is_warming()
                            ? until_probe_
                            : Work{schedule_.accesses_left(), schedule_.instructions_left()};
      const BlockSums limits(std::min<uint64_t>(AccessColumns::kFull - size_, most.accesses),
                             std::min(most.instructions, kMostStepInstructions),
                             (sync_mask() & SyncTracker::kAnyBlock) != 0
                                 ? 1
                                 : std::min<size_t>(end - record, kStepWords));
      const uint64_t* const start = record;
      const Transition last = take_step(record, end, limits);
      record = last.record + record_words(*last.record);
      if ((flags & kPauses) != 0 || spins_.is_in_round())
        spins_.follow({start, record}, batch_.counted);
      if (is_sampling_) {
        samples_.add({start, record}, batch_.counted || is_warming());
        if (samples_.places_left() == 0) end_sample();
      } else if (is_warming()) {
        count_down_to_probe({last.sums.accesses() - limits.accesses(),
                             last.sums.instructions() - limits.instructions()});
      } else if (batch_.counted &&
                 schedule_.advance(last.sums.instructions() - limits.instructions(),
                                   last.sums.accesses() - limits.accesses(),
                                   blocks_.address_of(record_block(*last.record)))) {
        is_sampling_ = true;
        give({CodeSample::Kind::kBegin});
      }
      if (size_ >= AccessColumns::kFull || path_change_count_ >= kStepWords) flush();
    }
  }

  void event(const Event& event) override {
    if (changes_owners(event.kind)) change_owners(event);
    if (is_allocator_event(event.kind)) return;

    if (event.kind == EventKind::kGap) {
      has_gap_ = true;
      plan_probe(kLeastProbeInterval);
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

  void flush() override {
    const size_t changes = std::exchange(path_change_count_, 1);
    std::fill_n(&path_starts_[changes], AccessBatch::kSparePathStarts, AccessBatch::kNoPathStart);
    if (user_calls_.has_any()) charge_user_calls(changes);
    batch_.paths = {paths_.data(), changes};
    batch_.path_starts = {path_starts_.data(), changes + AccessBatch::kSparePathStarts};
    batch_.allocations = {allocations_.data(), std::exchange(allocation_count_, 0)};
    ImageExpander::flush();
    paths_[0] = path_;
    charged_calls_[0] = charged_calls_[changes - 1];
  }

 private:
  struct Work {
    uint64_t accesses = 0;
    uint64_t instructions = 0;
  };

  // A block that is followed by another function's, or that has moved the stack.
  struct alignas(32) Transition {
    const uint64_t* record;
    BlockSums sums;  // up to its end
    uint32_t next_tag = 0;
    // The rest is of what comes after it.
    PathId path;
    uint32_t entries;        // 1 unless the block returns to that function
    uint32_t user_call = 0;  // the innermost
  };

  void change_owners(const Event& event) {
    const auto fill = [&](OwnerEvent& change) {
      change.kind = event.kind;
      change.values = event.values;
      change.label = event.label;
      change.thread = batch_.thread;
      change.position = size_;
      if (!names_caller(event)) return;
      const auto [caller, label] = allocation_sites_.site_of(event, stacks_.running().frames());
      change.caller = {caller.return_address, {caller.caller, caller.line}};
      change.label = label;
    };
    // Allocations are too frequent for each to end a batch.
    if (is_allocator_event(event.kind) && !replay_) {
      OwnerEvent& change = allocations_[allocation_count_++];
      change.caller = {};
      fill(change);
      if (allocation_count_ == allocations_.size()) flush();
      return;
    }
    OwnerEvent change{.text = event.text};
    fill(change);
    flush();
    if (!replay_) return next().change_owners(change);
    if (const TypedBlock made = refiner_->tracker().follow(change); made.object != 0)
      replay_->add(made, context_.objects);
    for (const Event& mirror : replay_->mirrors_of(event)) remap(mirror);
  }

  // The first pass looks at the flags only of a block that is not short.
  void add_flags(BlockId id, uint32_t flags) {
    flags_[id] |= flags;
    if ((flags_[id] & watched_flags_) != 0) firsts_[id].short_header = AccessGroup::kNotShort;
  }

  uint32_t sync_mask() const { return syncs_.wanted(batch_.may_share); }

  bool is_warming() const { return has_gap_ && !batch_.counted; }

  void plan_probe(uint64_t interval) {
    probe_interval_ = interval;
    until_probe_ = {interval, interval * kInstructionsLikeAnAccess};
  }

  // A probe follows the block that uses up either count, however the records were cut into steps.
  void count_down_to_probe(Work done) {
    if (done.accesses < until_probe_.accesses && done.instructions < until_probe_.instructions) {
      until_probe_.accesses -= done.accesses;
      until_probe_.instructions -= done.instructions;
      return;
    }
    plan_probe(std::min(probe_interval_ + probe_interval_ / 4, kMostProbeInterval));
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
    last_tag_ = kMovesStack;
    is_entry_ = false;
  }

  // Takes at least one record. It stops at a limit of `start`, or before a block that the
  // SyncTracker or the SpinTracker must see. Returns the last record that it has taken.
  Transition take_step(const uint64_t* record, const uint64_t* end, BlockSums start) {
    if (const uint32_t function = firsts_[record_block(*record)].tag / 2;
        2 * function != last_tag_) {
      CallStack& stack = stacks_.running();
      const Frame& caller = stack.at(stack.depth());
      path_ = tree_.child(caller.note, FunctionId{function});
      charged_calls_[path_change_count_] = caller.user_call & library_masks_[function];
      path_starts_[path_change_count_] = size_;
      paths_[path_change_count_++] = path_;
    } else {
      is_entry_ = false;
    }
    const Transition* last = nullptr;
    with_best_isa([this, &last, record, end, start](auto isa) {
      last = expand_records(isa, record, end, start);
    });
    transitions_[0] = {
        .record = nullptr, .sums = start, .path = path_, .entries = is_entry_ ? 1U : 0U};
    follow_transitions(last);
    with_best_isa([this, last](auto isa) { charge_paths(isa, last); });
    last_tag_ = firsts_[record_block(*last->record)].tag;
    size_ += last->sums.accesses() - start.accesses();
    batch_.instructions += last->sums.instructions() - start.instructions();
    return *last;
  }

  // The first pass. The last transition that it lists, and returns, is for the end of the step.
  template <class AnyIsa>
  const Transition* expand_records(AnyIsa isa, const uint64_t* record, const uint64_t* const end,
                                   BlockSums sums) {
    const AccessGroup* const firsts = firsts_.data();
    const uint64_t header_limit = record_header(firsts_.size(), 0);
    // No record that starts before this can be short and reach beyond the end.
    const uint64_t* const stop = end - std::min<size_t>(end - record, AccessGroup::kShortWords - 1);
    const size_t offset = size_ - sums.accesses();
    const AccessGroup* block = &firsts[record_block(*record)];
    Transition* transition = &transitions_[1];
    uint32_t left = 0;
    const auto enter = [&] {
      const uint32_t tag = block->tag;
      transition->next_tag = tag;
      transition += std::exchange(left, tag) != (tag & ~kMovesStack) ? 1 : 0;
    };
    for (left = block->tag;; enter()) {
      // This takes any block, and the inner loop only the usual ones.
      expand(isa, *block, record, record < stop, offset + sums.accesses());
      for (size_t words = leading_words(record);;) {
        sums.add(*block);
        transition->record = record;
        transition->sums = sums;
        record += words;
        if (sums.is_at_limit()) return transition;
        __builtin_prefetch(record + kPrefetchWords);
        const uint64_t header = *record;
        words = leading_words(record);
        if (record >= stop || header >= header_limit) [[unlikely]] {
          break;
        }
        block = &firsts[record_block(header)];
        if (block->short_header != header) [[unlikely]] {
          break;
        }
        enter();
        block->expand_short(isa, record, block->accesses, columns_, offset + sums.accesses());
      }
      block = &entry_for(firsts_.span(), record, end);
      if ((flags_[block - firsts] & (sync_mask() | kPauses)) != 0) return transition;
    }
  }

  // Follows transitions for as long as they need no call, so that all of its values stay in
  // registers. Returns the first that it has not given a path. `has_moved` says whether that one
  // has already moved the stack.
  template <bool HasUserCalls>
  [[gnu::noinline]] Transition* follow_usual(Transition* next, const Transition* const last,
                                             bool& has_moved) {
    const StackEffect* const effects = effects_.data();
    CallStack::Follower stack(stacks_.running());
    const CallTree::Finder paths(tree_);
    for (size_t path = next[-1].path; next != last; ++next) {
      const StackEffect& effect = effects[record_block(*next->record)];
      const FunctionId entered{next->next_tag / 2};
      const Frame* const left = stack.try_return(effect, next->record);
      if (left != nullptr && left->caller == entered) {
        path = left->note;
      } else {
        if (left == nullptr && !stack.try_to_stay_or_call(effect, next->record, path)) return next;
        const PathId* const known = paths.find(stack.top().note, entered);
        if (known == nullptr) [[unlikely]] {
          has_moved = true;
          return next;
        }
        path = *known;
      }
      next->path = path;
      next->entries = effect.returns ? 0 : 1;
      if (HasUserCalls) next->user_call = stack.top().user_call;
    }
    return next;
  }

  // The second pass.
  void follow_transitions(const Transition* const last) {
    CallStack& stack = stacks_.running();
    for (Transition* next = &transitions_[1];; ++next) {
      bool has_moved = false;
      next = user_calls_.has_any() ? follow_usual<true>(next, last, has_moved)
                                   : follow_usual<false>(next, last, has_moved);
      const StackEffect& effect = effects_[record_block(*next->record)];
      if (!has_moved) CallStack::Follower(stack).follow(effect, next->record, next[-1].path);
      next->entries = effect.returns ? 0 : 1;
      if (next == last) break;
      const Frame& top = stack.at(stack.depth());
      next->path = tree_.child(top.note, FunctionId{next->next_tag / 2});
      next->user_call = top.user_call;
    }
    path_ = last[-1].path;
    is_entry_ = last->entries != 0;
  }

  // The third pass lists the paths in the batch, and gives each its counts.
  template <class AnyIsa>
  void charge_paths(AnyIsa isa, const Transition* const last) {
    const Transition* const first = transitions_.data();
    const size_t count = last - first - 1;
    const size_t offset = size_ - first->sums.accesses();
    const size_t change = std::exchange(path_change_count_, path_change_count_ + count);
    for (size_t i = 0; i < count; ++i) {
      path_starts_[change + i] = offset + first[i + 1].sums.accesses();
      paths_[change + i] = first[i + 1].path;
    }
    const uint32_t* const masks = library_masks_.data();
    for (size_t i = 0, end = user_calls_.has_any() ? count : 0; i < end; ++i)
      charged_calls_[change + i] = first[i + 1].user_call & masks[first[i + 1].next_tag / 2];
    if (!batch_.counted) return;
    CallTree::Node* const nodes = tree_.nodes.data();
    for (const Transition* next = first; next != last; ++next)
      next[1].sums.charge(isa, next->sums, next->entries, nodes[next->path]);
  }

  void follow_sync(const uint64_t* record) {
    const auto id = static_cast<BlockId>(record_block(*record));
    const uint32_t flags = flags_[id] & ~kPauses;
    const SyncTracker::Change change =
        syncs_.follow(blocks_[id], flags, record, stacks_.running().frames());
    for (const ThreadId thread : change.passed)
      order({Ordering::Kind::kBarrier, thread, syncs_.barriers()});
    for (BlockId other = 0; change.new_return != 0 && other < firsts_.size(); ++other) {
      if (blocks_.address_of(other) == change.new_return) add_flags(other, SyncTracker::kTeamCall);
    }
    if (const HeldLocks locks = syncs_.locks(); locks != batch_.locks) {
      flush();
      batch_.locks = locks;
    }
  }

  // The function changes at each change of path, and the user's call can change only with it.
  void charge_user_calls(size_t changes) {
    for (size_t change = 0; change < changes; ++change) {
      if (const uint32_t call = charged_calls_[change]; call != 0) {
        const size_t start = path_starts_[change];
        const size_t end = std::min<size_t>(path_starts_[change + 1], size_);
        user_calls_.charge(call, {&columns_.sites[start], end - start});
      }
    }
  }

  void pass_on(const AccessBatch& batch) override {
    if (!replay_) return ImageExpander::pass_on(batch);
    replay_->move(batch, *refiner_,
                  [this](const AccessBatch& moved) { ImageExpander::pass_on(moved); });
  }

  Catalog& catalog_;
  Context& context_;
  UserCalls& user_calls_;
  std::optional<uint32_t> number_;
  CallTree& tree_;
  ThreadStacks stacks_;
  SiteFinder allocation_sites_;
  BlockStore blocks_;
  SampleBuilder samples_;
  SampleSchedule schedule_;
  SpinTracker spins_;
  SyncTracker syncs_;
  std::optional<LayoutReplay> replay_;
  std::optional<SiteRefiner> refiner_;                      // for the replay
  std::array<OwnerEvent, kMostAllocations> allocations_{};  // of the batch
  size_t allocation_count_ = 0;
  std::vector<uint8_t> flags_;           // by block id
  ZeroedArray<StackEffect> effects_;     // by block id
  std::vector<uint32_t> library_masks_;  // by function: all ones for a library's, or else 0

  uint32_t last_tag_ = kMovesStack;  // that of path_'s function, if the stack has not moved since
  bool is_entry_ = false;            // whether the next function is reached by a call or a jump
  PathId path_ = 0;
  // The flags that SyncTracker or SpinTracker may want, besides that of every block.
  uint32_t watched_flags_ = SyncTracker::kTeamCall | SyncTracker::kOfOpenMp | kPauses;
  bool is_sampling_ = false;
  bool has_gap_ = false;
  uint64_t probe_interval_ = 0;  // These two are set at each gap.
  Work until_probe_;
  // Those of the present step, after one that stands for its start.
  std::array<Transition, kStepWords + 1> transitions_;
  size_t path_change_count_ = 1;
  std::array<PathId, kMostPathChanges> paths_{};
  std::array<uint16_t, kMostPathChanges + AccessBatch::kSparePathStarts> path_starts_{};
  // For each of those changes, the user's call that a library's function is charged to, or 0.
  std::array<uint32_t, kMostPathChanges> charged_calls_{};
};

std::unique_ptr<ExecutionSink> ContextExpander::begin_image(const ImageInfo& image,
                                                            ExecutionSink* parent) {
  auto* const forking = static_cast<Sink*>(parent);
  // The child has the blocks of all allocations so far, and some of those may still be in a batch.
  if (forking != nullptr) forking->flush();
  return std::make_unique<Sink>(*this, image, forking,
                                next_image_ ? std::optional(next_image_()) : std::nullopt);
}

}  // namespace footfall
