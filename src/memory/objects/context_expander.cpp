#include <map>
#include <optional>
#include <utility>

#include "base/error.h"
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

constexpr size_t kStepWords = 2048;

// A block's tag is its function's id, and these flags.
constexpr unsigned kFunctionBits = 23;
constexpr uint32_t kFunctionMask = (1U << kFunctionBits) - 1;
constexpr unsigned kSyncShift = kFunctionBits;
constexpr uint32_t kPauses = 1U << (kSyncShift + SyncTracker::kFlagBits);
constexpr uint32_t kMovesStack = kPauses << 1;
constexpr uint32_t kIsLong = kMovesStack << 1;

// The counts of some blocks in one word, so that one addition takes in a block. They are in the
// order of an AccessGroup's.
class BlockSums {
 public:
  BlockSums() = default;
  // Each count starts where its top bit is reached just as it reaches its limit.
  BlockSums(uint64_t most_accesses, uint64_t most_instructions)
      : packed_((kTop - most_accesses) | (kTop - most_instructions) << 32 |
                (kTop - kStepWords) << 48) {}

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
    if (function > kFunctionMask) throw Error("the input has more than 2^23 functions");
    ImageExpander::define(id, block);
    if (id >= effects_.size()) effects_.resize(id + size_t{1});
    effects_[id] = StackEffect(id, block);
    if (effects_[id].calls) effects_[id].call.user_call = user_calls_.number_of(effects_[id].call);
    if (function >= library_masks_.size()) library_masks_.resize(function + size_t{1});
    library_masks_[function] = user_calls_.is_of_library(block.function) ? UINT32_MAX : 0;
    firsts_[id].tag =
        function | syncs_.define(block) << kSyncShift | (spins_.define(id, block) ? kPauses : 0) |
        (block.stack_pointer ? kMovesStack : 0) | (firsts_[id].is_short() ? 0 : kIsLong);
    samples_.define(id, block);
    for (const BlockAccess& access : block.accesses) refiner_.expect(access.site);
  }

  void execute(std::span<const uint64_t> records) override {
    const uint64_t* record = records.data();
    const uint64_t* const end = record + records.size();
    while (record != end) {
      const uint32_t tag = entry_for(std::span(firsts_), record, end).tag;
      if ((tag & sync_mask()) != 0) follow_sync(record);
      // The block that fills a sample must be the last of its step.
      const uint64_t half_left = (samples_.places_left() + 1) / 2;
      const BlockSums limits(
          std::min<uint64_t>(kBatchAccesses - size_,
                             is_sampling_ ? half_left : schedule_.accesses_left()),
          is_sampling_ ? half_left : schedule_.instructions_left());
      const uint64_t* const start = record;
      const Transition last = take_step(record, end, limits);
      record = last.record + record_words(*last.record);
      if ((tag & kPauses) != 0 || spins_.is_in_round())
        spins_.follow({start, record}, batch_.counted);
      if (is_sampling_) {
        for (const uint64_t* next = start; next != record; next += record_words(*next))
          samples_.add(next, batch_.counted);
        if (samples_.places_left() == 0) end_sample();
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

    if (event.kind == EventKind::kThreadExit ||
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

 private:
  // A block that is followed by another function's, or that has moved the stack.
  struct Transition {
    const uint64_t* record;
    BlockSums sums;  // up to its end
  };

  uint32_t sync_mask() const { return syncs_.wanted(batch_.may_share) << kSyncShift; }

  void end_sample() {
    if (!std::exchange(is_sampling_, false)) return;
    CodeSample sample = samples_.take();
    schedule_.note(sample);
    give(std::move(sample));
  }

  void forget_function() {
    function_ = kMovesStack;
    is_entry_ = false;
  }

  // Takes at least one record. It stops at a limit of `start`, or before a block that the
  // SyncTracker or the SpinTracker must see. Returns the last record that it has taken.
  Transition take_step(const uint64_t* record, const uint64_t* end, BlockSums start) {
    if (const uint32_t function = firsts_[record_block(*record)].tag & kFunctionMask;
        function != function_) {
      CallStack& stack = stacks_.running();
      const Frame& caller = stack.at(stack.depth());
      path_ = tree_.child(caller.note, FunctionId{function});
      charged_calls_[path_change_count_] = caller.user_call & library_masks_[function];
      path_changes_[path_change_count_++] = {static_cast<uint32_t>(size_), path_};
    } else {
      is_entry_ = false;
    }
    std::array<Transition, kStepWords> transitions;
    const Transition* last = nullptr;
    with_best_isa(
        [&](auto isa) { last = expand_records(isa, record, end, start, transitions.data()); });
    with_best_isa([&](auto) { follow_transitions(transitions.data(), last, start); });
    function_ = firsts_[record_block(*last->record)].tag & (kFunctionMask | kMovesStack);
    size_ += last->sums.accesses() - start.accesses();
    batch_.instructions += last->sums.instructions() - start.instructions();
    return *last;
  }

  // The first pass. The last transition that it lists, and returns, is for the end of the step.
  template <class AnyIsa>
  Transition* expand_records(AnyIsa isa, const uint64_t* record, const uint64_t* const end,
                             BlockSums sums, Transition* transition) {
    const AccessGroup* const firsts = firsts_.data();
    const size_t block_count = firsts_.size();
    // No record that starts before this can be short and reach beyond the end.
    const uint64_t* const stop = end - std::min<size_t>(end - record, AccessGroup::kShortWords - 1);
    const uint32_t rare = sync_mask() | kPauses | kIsLong;
    const size_t offset = size_ - sums.accesses();
    const AccessGroup* block = &firsts[record_block(*record)];
    while (true) {
      // This takes any block, and the inner loop only the usual ones.
      expand(*block, record, offset + sums.accesses());
      uint32_t tag = block->tag;
      for (uint64_t header = *record;;) {
        sums.add(*block);
        *transition = {record, sums};
        record += record_words(header);
        if (record >= stop || sums.is_at_limit()) [[unlikely]] {
          if (record == end || sums.is_at_limit()) return transition;
          break;
        }
        __builtin_prefetch(record + kPrefetchWords);
        header = *record;
        if (record_block(header) >= block_count) [[unlikely]] {
          break;
        }
        block = &firsts[record_block(header)];
        if (!has_words(header, block->record_words) || (block->tag & rare) != 0) [[unlikely]] {
          break;
        }
        transition += is_transition(std::exchange(tag, block->tag), block->tag);
        block->expand_short(isa, record, &addresses_[offset + sums.accesses()],
                            &sites_[offset + sums.accesses()]);
      }
      block = &entry_for(std::span(firsts, block_count), record, end);
      if ((block->tag & rare & ~kIsLong) != 0) return transition;
      transition += is_transition(tag, block->tag);
    }
  }

  static size_t is_transition(uint32_t from, uint32_t to) {
    return (from & (kFunctionMask | kMovesStack)) != (to & kFunctionMask) ? 1 : 0;
  }

  // The second pass.
  void follow_transitions(const Transition* const first, const Transition* const last,
                          BlockSums charged) {
    const StackEffect* const effects = effects_.data();
    const AccessGroup* const firsts = firsts_.data();
    const auto offset = static_cast<uint32_t>(size_ - charged.accesses());
    CallStack::Follower stack(stacks_.running());
    PathChange* const changes = &path_changes_[path_change_count_];
    uint32_t* const charged_calls = &charged_calls_[path_change_count_];
    const uint32_t* const library_masks = library_masks_.data();
    const PathId first_path = path_;
    const size_t count = last - first;
    std::array<uint32_t, kStepWords> returns;
    PathId path = first_path;
    for (size_t i = 0;; ++i) {
      const uint64_t* const record = first[i].record;
      const uint64_t header = *record;
      const StackEffect& effect = effects[record_block(header)];
      const Frame& caller = stack.follow(effect, record, path);
      returns[i] = effect.returns ? 1 : 0;
      if (i == count) break;
      const uint32_t function =
          firsts[record_block(record[record_words(header)])].tag & kFunctionMask;
      charged_calls[i] = caller.user_call & library_masks[function];
      path = tree_.child(caller.note, FunctionId{function});
      changes[i] = {static_cast<uint32_t>(offset + first[i].sums.accesses()), path};
    }
    path_change_count_ += count;
    path_ = path;
    const bool is_first_an_entry = std::exchange(is_entry_, returns[count] == 0);
    if (!batch_.counted) return;

    // In a loop of their own, the nodes' cache misses overlap.
    CallTree::Node* const nodes = tree_.nodes.data();
    first->sums.charge(charged, is_first_an_entry ? 1 : 0, nodes[first_path]);
    for (size_t i = 0; i < count; ++i)
      first[i + 1].sums.charge(first[i].sums, returns[i] ^ 1, nodes[changes[i].path]);
  }

  void follow_sync(const uint64_t* record) {
    const auto id = static_cast<BlockId>(record_block(*record));
    const uint32_t flags = firsts_[id].tag >> kSyncShift & ((1U << SyncTracker::kFlagBits) - 1);
    const SyncTracker::Change change =
        syncs_.follow(samples_.block(id), flags, record, stacks_.running().frames());
    for (const ThreadId thread : change.passed)
      order({Ordering::Kind::kBarrier, thread, syncs_.barriers()});
    for (BlockId other = 0; change.new_return != 0 && other < firsts_.size(); ++other) {
      if (samples_.block(other).address == change.new_return)
        firsts_[other].tag |= SyncTracker::kTeamCall << kSyncShift;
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

  uint32_t function_ = kMovesStack;  // that of path_, unless it has the flag kMovesStack
  bool is_entry_ = false;            // whether the next function is reached by a call or a jump
  PathId path_ = 0;
  bool is_sampling_ = false;
  size_t resolved_ = 0;  // how many accesses of the batch have been resolved to objects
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
