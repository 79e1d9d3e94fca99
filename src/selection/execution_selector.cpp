#include "selection/execution_selector.h"

#include <algorithm>
#include <utility>

#include "selection/function_scope.h"

namespace footfall {

namespace {

using Part = SelectionPhaseCounter::Part;

// Returns the part of a block with the accesses [first, end). If `end` is the access count plus 1,
// the slice also gets the remaining instructions and the exit. An instruction belongs to the slice
// of its first access; one without accesses belongs to the slice of the next access.
Block slice(const Block& block, size_t first, size_t end) {
  const bool is_tail = end == block.accesses.size() + 1;
  end = std::min(end, block.accesses.size());
  const size_t begun = first == 0 ? 0 : block.accesses[first - 1].instruction + 1;
  const size_t low =
      first < end ? std::min<size_t>(begun, block.accesses[first].instruction) : begun;
  const size_t high = is_tail ? block.lengths.size() : block.accesses[end - 1].instruction + 1;
  const auto offset = [&](size_t instruction) {
    return block.instruction_address(instruction) - block.address;
  };

  Block part;
  part.address = block.address + offset(low);
  part.function = block.function;
  part.record_words = block.record_words;
  part.lengths.assign(block.lengths.data() + low, block.lengths.data() + high);
  part.code.assign(block.code.data() + offset(low), block.code.data() + offset(high));
  if (!block.places.empty())
    part.places.assign(block.places.data() + low, block.places.data() + high);
  if (block.function_offset) part.function_offset = *block.function_offset + offset(low);
  part.accesses.assign(block.accesses.data() + first, block.accesses.data() + end);
  for (BlockAccess& access : part.accesses) access.instruction -= low;
  const size_t retired = std::min<size_t>(block.retired, high);
  part.retired = retired - std::min(retired, begun);
  if (is_tail) {
    part.exit = block.exit;
    part.last_source_line = block.last_source_line;
    part.stack_pointer = block.stack_pointer;
  }
  return part;
}

}  // namespace

class ExecutionSelector::ImageSelector final : public ExecutionSink {
 public:
  ImageSelector(ExecutionSelector& owner, const ImageInfo& image, const ImageSelector* parent)
      : owner_(owner),
        // A parent that is past its limit has stale memory state, which the child must not inherit.
        next_(owner.next_.begin_image(
            image, parent != nullptr && parent->wants_records() ? parent->next_.get() : nullptr)),
        parts_(owner.selection_),
        wanted_(owner.selection_.pid.value_or(image.pid) == image.pid),
        paused_(parent != nullptr ? parent->paused_ : owner.selection_.start_paused),
        scope_(owner.catalog_, owner.functions_, parent != nullptr ? &parent->scope_ : nullptr) {}

  void define(BlockId id, const Block& block) override {
    if (id >= blocks_.size()) {
      blocks_.resize(id + size_t{1});
      definitions_.resize(id + size_t{1});
    }
    blocks_[id] = {StackEffect(id, block), block.record_words,
                   static_cast<uint8_t>(block.accesses.size()),
                   owner_.functions_.matches(block.function),
                   !owner_.selection_.functions.empty() &&
                       opens_parallel_region(owner_.catalog_.function(block.function))};
    definitions_[id] = block;
    next_->define(id, block);
  }

  void execute(std::span<const uint64_t> records) override {
    const uint64_t* record = records.data();
    const uint64_t* const end = record + records.size();
    while (record != end && wants_records()) {
      const Summary& block = entry_for(std::span(blocks_), record, end);
      if (block.is_wanted_function) {
        thread_->enter_scope();
        owner_.entered_too_deep_ |= thread_->scope_depth >= CallStack::kMaxDepth;
      }
      if (passes_filters() && block.accesses >= parts_.remaining()) {
        record = execute_across_parts(record);
      } else {
        record = execute_within_part(record, end);
      }
    }
  }

  void event(const Event& event) override {
    if (event.kind == EventKind::kCounting) {
      source_counts_ = event.values[0] != 0;
      is_unwanted_ = event.values[1] != 0;
      return;
    }
    // The kernel's count of page faults is that of a whole process.
    if (event.kind == EventKind::kFaultsDue && !owner_.selection_.takes_whole_processes()) return;
    // A recording of this part must still tell from which function each thread was started.
    if (wants_records() && thread_->is_stale && event.kind == EventKind::kThreadCreate)
      next_->set_stack(thread_->stack.frames());
    if (wants_records() && thread_->is_stale && names_caller(event)) {
      const AllocationSite site = owner_.sites_.site_of(event, thread_->stack.frames());
      next_->event({event.kind, event.values, event.text, &site.caller, site.label});
    } else if (wants_records() || event.kind == EventKind::kThreadExit ||
               event.kind == EventKind::kThreadSwitch) {
      next_->event(event);
    }
    if (event.kind == EventKind::kRecordingStart) {
      owner_.saw_start_marker_ = true;
      paused_ = false;
    } else if (event.kind == EventKind::kRecordingStop) {
      paused_ = owner_.selection_.start_paused;
    } else {
      scope_.follow(event);
      thread_ = &scope_.running();
    }
  }

  void set_stack(std::span<const Frame> frames) override {
    thread_->is_stale = true;
    scope_.set_stack(frames);
  }

  void finish() override { next_->finish(); }

  bool pass_over(uint64_t accesses) override {
    const Selection& selection = owner_.selection_;
    // A recorded site can be moved outwards only with the calls around it.
    if (!owner_.catalog_.wrappers.empty()) return false;
    if (!wanted_ && selection.functions.empty()) return true;
    if (selection.start_paused || selection.thread || !selection.functions.empty() ||
        parts_.part() != Part::kSkipped || accesses >= parts_.remaining()) {
      return false;
    }
    parts_.advance(accesses);
    return true;
  }

  // With --only-function an image is followed to its end, since a child inherits its call stack. An
  // image that --pid excludes is followed too, since a child inherits its memory.
  bool wants_records() const override {
    return !owner_.selection_.functions.empty() || parts_.part() != Part::kPastLimit;
  }

 private:
  using Thread = FunctionScope::Thread;

  struct Summary {
    StackEffect effect;
    uint16_t record_words = kUndefinedBlockWords;
    uint8_t accesses = 0;
    bool is_wanted_function = false;
    bool opens_region = false;
  };

  void follow(const Summary& block, const uint64_t* record) {
    Thread& thread = *thread_;
    if (block.opens_region) [[unlikely]] {
      thread.enter_region();
    }
    if (!block.effect.moves) return;
    const size_t depth = thread.stack.depth();
    const bool was_in_scope = thread.in_scope();
    thread.stack.follow(block.effect, record);
    thread.leave_what_has_returned();
    // An ordinary return pops one frame, so popping more indicates a stack switch.
    if (was_in_scope && !thread.counts())
      owner_.left_by_switch_ |= block.effect.returns && depth - thread.stack.depth() > 1;
  }

  bool passes_filters() const {
    const ThreadId running = scope_.running_id();
    return wanted_ && !paused_ && !is_unwanted_ &&
           owner_.selection_.thread.value_or(running) == running;
  }

  // Updates the next sink's stack and counting state. Returns false if records are to be dropped.
  bool prepare_next() {
    if (!passes_filters() || !parts_.is_simulated()) {
      thread_->is_stale = true;
      return false;
    }
    if (std::exchange(thread_->is_stale, false)) next_->set_stack(thread_->stack.frames());
    const bool counts = source_counts_ && parts_.part() == Part::kCounted &&
                        (owner_.selection_.functions.empty() || thread_->counts());
    if (counts && !owner_.saw_late_thread_)
      owner_.saw_late_thread_ = scope_.has_outlived_function();
    if (std::exchange(next_counts_, counts) != counts) {
      next_->event({EventKind::kCounting, {counts ? 1U : 0U}});
    }
    return true;
  }

  // Consumes records until one needs different treatment, and returns that record.
  const uint64_t* execute_within_part(const uint64_t* const begin, const uint64_t* const end) {
    const bool passes = prepare_next();
    const uint64_t room = passes_filters() ? parts_.remaining() : UINT64_MAX;
    const bool in_scope = thread_->in_scope();
    const uint64_t* record = begin;
    uint64_t accesses = 0;
    while (record != end && thread_->in_scope() == in_scope) {
      const Summary& block = entry_for(std::span(blocks_), record, end);
      if (accesses + block.accesses >= room || (block.is_wanted_function && !in_scope)) break;
      accesses += block.accesses;
      follow(block, record);
      record += block.record_words;
    }
    if (passes) next_->execute({begin, record});
    if (passes_filters()) parts_.advance(accesses);
    return record;
  }

  const uint64_t* execute_across_parts(const uint64_t* record) {
    const BlockId id = record_block(*record);
    const Block& block = definitions_[id];
    std::vector<uint64_t> copy(record, record + block.record_words);
    copy[0] = record_header(kScratchBlock, block.record_words);

    // The instructions after the last access are one more step, which takes no room in a part.
    const size_t accesses = block.accesses.size();
    for (size_t first = 0; first <= accesses;) {
      const size_t end =
          parts_.remaining() > accesses - first ? accesses + 1 : first + parts_.remaining();
      if (prepare_next()) {
        next_->define(kScratchBlock, slice(block, first, end));
        next_->execute(copy);
      }
      parts_.advance(std::min(end, accesses) - first);
      first = end;
    }
    owner_.reached_limit_ |= parts_.part() == Part::kPastLimit;
    follow(blocks_[id], record);
    return record + block.record_words;
  }

  ExecutionSelector& owner_;
  std::unique_ptr<ExecutionSink> next_;
  SelectionPhaseCounter parts_;
  bool wanted_;
  bool paused_;
  bool source_counts_ = true;
  bool is_unwanted_ = false;
  bool next_counts_ = true;
  std::vector<Summary> blocks_;
  std::vector<Block> definitions_;
  FunctionScope scope_;
  Thread* thread_ = &scope_.running();
};

ExecutionSelector::ExecutionSelector(Selection selection, Catalog& catalog, ExecutionConsumer& next)
    : selection_(std::move(selection)),
      catalog_(catalog),
      functions_(catalog, selection_.functions),
      sites_(catalog),
      next_(next) {}

std::unique_ptr<ExecutionSink> ExecutionSelector::begin_image(const ImageInfo& image,
                                                              ExecutionSink* parent) {
  return std::make_unique<ImageSelector>(*this, image, static_cast<const ImageSelector*>(parent));
}

std::vector<SelectionWarning> ExecutionSelector::warnings() const {
  std::vector<SelectionWarning> all;
  for (const std::string& name : functions_.unmatched()) {
    const std::string nearest = functions_.nearest_to(name);
    all.push_back(
        {"--only-function: no function named '" + name + "' ran" +
             (nearest.empty() ? "" : ", but '" + nearest + "' did") +
             ". A function that was inlined has no name of its own (in C and C++, mark it "
             "__attribute__((noinline))), nor have those of a stripped program",
         "function " + name});
  }
  if (selection_.start_paused && !saw_start_marker_)
    all.push_back(
        {"--start-paused: the program never called footfall_recording_start(), and no SIGUSR1 came",
         "start"});
  if (left_by_switch_) {
    all.push_back(
        {"--only-function: the function switched to another stack, as a coroutine does; what its "
         "callees did after being resumed is not counted"});
  }
  if (entered_too_deep_) {
    all.push_back(
        {"--only-function: the function was called over a million calls deep, where its return "
         "cannot be seen; some of what its callers did afterwards is counted too"});
  }
  if (saw_late_thread_) {
    all.push_back(
        {"--only-function: a thread that the function started went on after the function had "
         "returned, and is counted to its end; if it serves a pool, so is its work for other "
         "code"});
  }
  return all;
}

}  // namespace footfall
