#include "memory/regions/region_tracker.h"

#include <utility>

#include "base/text.h"
#include "model/basic_blocks.h"

namespace footfall {

namespace {

using MarkKind = Mark::Kind;

struct BlockFlow {
  uint8_t instructions = 0;
  uint8_t reads = 0;
  uint8_t writes = 0;
  uint8_t branches = 0;

  FlowCounts widened() const { return {instructions, reads, writes, branches}; }
};

struct FlowSummary {
  uint16_t record_words = kUndefinedBlockWords;
  BlockExit exit{};
  bool is_library = false;
  bool is_stub = false;
  BlockFlow all;
  BlockFlow exit_branch;  // the last instruction, if it can enter another function
};

// Recognises a PLT stub: an indirect jump, optionally preceded by endbr64 and a bnd prefix.
bool is_linker_stub(std::span<const uint8_t> bytes) {
  std::string_view code(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  for (const std::string_view prefix : {"\xf3\x0f\x1e\xfa", "\xf2"}) {
    if (code.starts_with(prefix)) code.remove_prefix(prefix.size());
  }
  return code.size() == 6 && code.starts_with("\xff\x25");
}

FlowSummary summarise_flow(const Block& block, bool is_library) {
  const bool branches = block.exit != BlockExit::kFallThrough &&
                        block.exit != BlockExit::kSyscall && block.retired > 0;
  FlowSummary summary{block.record_words,         block.exit, is_library,
                      is_linker_stub(block.code), {},         {}};
  summary.all = {block.retired, 0, 0,
                 static_cast<uint8_t>(inner_branches_of(block).size() + (branches ? 1 : 0))};
  const bool may_leave_function = branches && block.exit != BlockExit::kReturn;
  if (may_leave_function) summary.exit_branch = {1, 0, 0, 1};
  for (const BlockAccess& access : block.accesses) {
    const auto count = is_write(access.site) ? &BlockFlow::writes : &BlockFlow::reads;
    ++(summary.all.*count);
    if (may_leave_function && access.instruction + size_t{1} == block.lengths.size())
      ++(summary.exit_branch.*count);
  }
  if (summary.is_stub) summary.exit_branch = summary.all;
  return summary;
}

}  // namespace

FlowCounts& FlowCounts::operator+=(const FlowCounts& more) {
  instructions += more.instructions;
  reads += more.reads;
  writes += more.writes;
  branches += more.branches;
  return *this;
}

FlowCounts FlowCounts::operator-(const FlowCounts& earlier) const {
  return {instructions - earlier.instructions, reads - earlier.reads, writes - earlier.writes,
          branches - earlier.branches};
}

class RegionTracker::Sink final : public ExecutionSink {
 public:
  Sink(RegionTracker& owner, const ImageInfo& image, const Sink* parent)
      : owner_(owner),
        next_(owner.next_.begin_image(image, parent != nullptr ? parent->next_.get() : nullptr)) {
    if (parent == nullptr) return;
    // A region belongs to the process that began it.
    for (const auto& [number, region] : parent->thread_->regions)
      initial_thread_.regions[number].inherited_depth = region.depth + region.inherited_depth;
  }

  void define(BlockId id, const Block& block) override {
    if (id >= blocks_.size()) blocks_.resize(id + size_t{1});
    blocks_[id] = summarise_flow(block, owner_.is_library(block.function));
    is_active_ |= blocks_[id].is_library;
    next_->define(id, block);
  }

  void execute(std::span<const uint64_t> records) override {
    if (!is_active_) return next_->execute(records);
    thread_->has_run = true;
    const uint64_t* const end = records.data() + records.size();
    for (const uint64_t* record = records.data(); record != end;) {
      const bool was_in_library = thread_->code_owner != CodeOwner::kProgram;
      const uint64_t* const stop =
          was_in_library ? run_library(record, end) : run_program(record, end);
      if (stop != record) next_->execute({record, stop});
      if (stop != end) switch_to(was_in_library ? CodeOwner::kProgram : CodeOwner::kLibrary);
      record = stop;
    }
  }

  void event(const Event& event) override {
    if (event.kind == EventKind::kRegionBegin || event.kind == EventKind::kRegionEnd) {
      return handle_marker(event);
    }
    if (event.kind == EventKind::kThreadSwitch) {
      tid_ = static_cast<ThreadId>(event.values[0]);
      thread_ = &threads_.try_emplace(tid_, std::exchange(initial_thread_, {})).first->second;
    } else if (event.kind == EventKind::kThreadExit) {
      end_regions(tid_, *thread_);
      threads_.erase(tid_);
      thread_ = &initial_thread_;
    } else if (event.kind == EventKind::kCounting) {
      is_counting_ = event.values[0] != 0;
    } else if (event.kind == EventKind::kRecordingStop) {
      thread_->has_run = false;
    } else if (event.kind == EventKind::kSignalEnter || event.kind == EventKind::kSignalReturn) {
      handle_signal(event.kind == EventKind::kSignalEnter);
    }
    next_->event(event);
  }

  void set_stack(std::span<const Frame> frames) override {
    switch_to(CodeOwner::kProgram);
    next_->set_stack(frames);
  }

  void mark(const Mark& mark) override {
    is_active_ = true;
    owner_.last_read_ = thread_->flow;
    next_->mark({mark.kind, tid_, mark.value});
  }

  void finish() override {
    for (auto& [tid, thread] : threads_) end_regions(tid, thread);
    end_regions(tid_, initial_thread_);
    next_->finish();
  }

 private:
  enum class CodeOwner : uint8_t { kProgram, kLibrary, kLibraryCalling };

  struct OpenRegion {
    uint64_t depth = 0;
    uint64_t inherited_depth = 0;
    FlowCounts start;
    bool is_call_counted = false;  // whether Region::calls already includes this entry
  };

  struct Thread {
    FlowCounts flow;
    CodeOwner code_owner = CodeOwner::kProgram;
    bool has_run = false;  // since its last marker; if not, the marker is outside the recording
    // The latest branch and any branch to its stub count as libfootfall's work if that runs next.
    BlockFlow exit_branch;
    BlockFlow branch_to_stub;
    // The state that a signal interrupted in libfootfall, and the nesting of handlers since then.
    CodeOwner interrupted = CodeOwner::kProgram;
    uint32_t handler_depth = 0;
    std::map<uint32_t, OpenRegion> regions;
  };

  // Counts the program's records, and returns the first record of libfootfall, or `end`.
  const uint64_t* run_program(const uint64_t* record, const uint64_t* end) {
    const std::span<const FlowSummary> blocks = blocks_;
    FlowCounts flow;
    BlockFlow exit_branch = thread_->exit_branch;
    BlockFlow branch_to_stub = thread_->branch_to_stub;
    for (; record != end; record += record_words(*record)) {
      const FlowSummary& block = entry_for(blocks, record, end);
      if (block.is_library) break;
      flow += block.all.widened();
      branch_to_stub = block.is_stub ? exit_branch : BlockFlow{};
      exit_branch = block.exit_branch;
    }
    if (is_counting_) thread_->flow += flow;
    thread_->exit_branch = is_counting_ ? exit_branch : BlockFlow{};
    thread_->branch_to_stub = is_counting_ ? branch_to_stub : BlockFlow{};
    return record;
  }

  // Skips the records of libfootfall and its callees. It makes no tail calls and gets no callbacks.
  const uint64_t* run_library(const uint64_t* record, const uint64_t* end) {
    CodeOwner& code_owner = thread_->code_owner;
    for (; record != end; record += record_words(*record)) {
      const FlowSummary& block = entry_for(std::span(blocks_), record, end);
      if (!block.is_library && code_owner != CodeOwner::kLibraryCalling) break;
      if (!block.is_library) continue;
      const bool calls = block.exit == BlockExit::kCall || block.exit == BlockExit::kIndirectJump;
      code_owner = calls ? CodeOwner::kLibraryCalling : CodeOwner::kLibrary;
    }
    return record;
  }

  void switch_to(CodeOwner code_owner) {
    Thread& thread = *thread_;
    FlowCounts overhead = std::exchange(thread.exit_branch, {}).widened();
    overhead += std::exchange(thread.branch_to_stub, {}).widened();
    const bool was_in_program = std::exchange(thread.code_owner, code_owner) == CodeOwner::kProgram;
    if (was_in_program == (code_owner == CodeOwner::kProgram)) return;
    if (!was_in_program) return next_->mark({MarkKind::kLeaveLibrary, tid_});
    thread.flow = thread.flow - overhead;
    next_->mark(
        {MarkKind::kEnterLibrary, tid_, static_cast<uint32_t>(overhead.reads + overhead.writes)});
  }

  // A signal handler counts as the program's work, even if it interrupts libfootfall.
  void handle_signal(bool enters) {
    Thread& thread = *thread_;
    thread.exit_branch = thread.branch_to_stub = {};
    if (enters && thread.code_owner != CodeOwner::kProgram) {
      thread.interrupted = thread.code_owner;
      thread.handler_depth = 1;
      switch_to(CodeOwner::kProgram);
    } else if (thread.handler_depth > 0) {
      thread.handler_depth += enters ? 1 : -1;
      if (thread.handler_depth == 0) switch_to(thread.interrupted);
    }
  }

  void handle_marker(const Event& event) {
    is_active_ = true;
    const bool is_traced = std::exchange(thread_->has_run, false);
    if (is_traced && thread_->code_owner == CodeOwner::kProgram) owner_.has_unknown_library_ = true;
    const std::optional<uint32_t> number = owner_.number_of(event.text);
    if (!number) return;
    Region& region = owner_.regions_[*number];
    OpenRegion& open = thread_->regions[*number];
    if (event.kind == EventKind::kRegionBegin) {
      const bool is_counted = is_traced && is_counting_;
      region.calls += is_counted ? 1 : 0;
      open.is_call_counted = is_counted || (open.depth > 0 && open.is_call_counted);
      if (open.depth++ > 0) return;
      open.start = thread_->flow;
      next_->mark({MarkKind::kBegin, tid_, *number});
    } else if (open.depth > 0) {
      if (--open.depth == 0) end_region(tid_, *thread_, *number);
    } else if (open.inherited_depth > 0) {
      --open.inherited_depth;
    } else {
      ++region.stray_ends;
    }
  }

  void end_region(ThreadId tid, const Thread& thread, uint32_t number) {
    const OpenRegion& open = thread.regions.at(number);
    const FlowCounts flow = thread.flow - open.start;
    owner_.regions_[number].flow += flow;
    // A region that began before counting started, and ran on after that, counts as one call.
    if (!open.is_call_counted && flow.instructions > 0) ++owner_.regions_[number].calls;
    next_->mark({MarkKind::kEnd, tid, number});
  }

  void end_regions(ThreadId tid, Thread& thread) {
    for (const auto& [number, open] : thread.regions) {
      owner_.regions_[number].unended += open.depth;
      if (open.depth > 0) end_region(tid, thread, number);
    }
    thread.regions.clear();
  }

  RegionTracker& owner_;
  std::unique_ptr<ExecutionSink> next_;
  std::vector<FlowSummary> blocks_;
  bool is_active_ = false;
  bool is_counting_ = true;
  std::map<ThreadId, Thread> threads_;
  Thread initial_thread_;  // the initial state of the first thread
  Thread* thread_ = &initial_thread_;
  ThreadId tid_ = 0;
};

std::unique_ptr<ExecutionSink> RegionTracker::begin_image(const ImageInfo& image,
                                                          ExecutionSink* parent) {
  return std::make_unique<Sink>(*this, image, static_cast<const Sink*>(parent));
}

bool RegionTracker::is_library(FunctionId function) {
  while (in_library_.size() <= static_cast<size_t>(function)) {
    const Function& next = catalog_.function(static_cast<FunctionId>(in_library_.size()));
    const std::string_view name = base_name(next.module);  // bundling tools add a hash to it
    in_library_.push_back(name.starts_with("libfootfall.so") || name.starts_with("libfootfall-"));
  }
  return in_library_[static_cast<size_t>(function)];
}

std::optional<uint32_t> RegionTracker::number_of(std::string_view name) {
  if (const auto found = numbers_.find(name); found != numbers_.end()) return found->second;
  if (regions_.size() == kMaxRegions) {
    ++dropped_markers_;
    return std::nullopt;
  }
  regions_.push_back({std::string(name)});
  return numbers_.emplace(name, regions_.size() - 1).first->second;
}

}  // namespace footfall
