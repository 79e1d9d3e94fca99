#include "branches/analysis.h"

#include <algorithm>

#include "base/text.h"
#include "branches/call_tracker.h"
#include "branches/loops.h"
#include "branches/predictor.h"
#include "model/basic_blocks.h"
#include "model/samples.h"

namespace footfall {

class BranchAnalysis::Image final : public ExecutionSink {
 public:
  Image(BranchAnalysis& owner, ImageInfo info)
      : owner_(owner),
        info_(std::move(info)),
        code_(owner.functions_),
        calls_(owner.functions_, code_, owner.listener_) {}

  void define(BlockId id, const Block& block) override {
    if (id >= entries_.size()) entries_.resize(id + size_t{1});
    Entry& entry = entries_[id] = {{}, block.record_words, StackEffect(id, block)};
    for (const Block& part : basic_blocks_of(block)) entry.blocks.push_back(code_.intern(part));
  }

  void execute(std::span<const uint64_t> records) override {
    if (!is_wanted()) return;
    Thread& thread = running();
    if (!is_counted_ && thread.last != nullptr) calls_.leave_counted_part();
    FlowListener* const listener = owner_.listener_;
    const std::span<const Entry> entries = entries_;
    const uint64_t* const end = records.data() + records.size();
    for (const uint64_t* record = records.data(); record != end;) {
      const Entry& entry = entry_for(entries, record, end);
      for (FlowBlock* const next : entry.blocks) {
        if (!is_counted_) break;
        FlowBlock* const last = thread.last != nullptr ? thread.last : calls_.resume(*next);
        if (last != nullptr) [[likely]] {
          if (thread.last != nullptr) record_branch(*last, next->address);
          if (last->exit > BlockExit::kJump || last->row != next->row) calls_.follow(*last, *next);
        }
        if (listener != nullptr) listener->run(thread, *next);
        ++next->count;
        thread.instructions += next->instructions;
        thread.last = next;
        thread.last_moved_stack = entry.effect.moves && next == entry.blocks.back();
      }
      if (entry.effect.moves) thread.machine.follow(entry.effect, record);
      record += record_words(*record);
    }
  }

  void event(const Event& event) override {
    using enum EventKind;
    if (event.kind == kThreadSwitch) {
      tid_ = static_cast<ThreadId>(event.values[0]);
      thread_ = nullptr;
    } else if (event.kind == kTime) {
      if (event.values[0] != 0) time_ = event.values[0];
      if (thread_ != nullptr) thread_->time = time_;
    } else if (event.kind == kCounting) {
      is_counted_ = event.values[0] != 0;
    } else if (event.kind == kThreadExit && threads_.contains(tid_)) {
      end_thread();
    } else if (is_wanted() && (event.kind == kFlowBreak || event.kind == kFlowNote ||
                               event.kind == kSignalEnter || event.kind == kSignalReturn)) {
      handle_flow_event(event);
    }
  }

  void set_stack(std::span<const Frame> frames) override {
    if (!is_wanted()) return;
    running();
    calls_.assign(frames);
  }

  void finish() override {
    while (!threads_.empty()) {
      tid_ = threads_.begin()->first;
      thread_ = nullptr;
      time_ = threads_.begin()->second.time;
      end_thread();
    }
    owner_.overflows_ += calls_.overflows();
    owner_.guesses_ += calls_.guesses();
    for (const FlowBlock& block : code_.blocks()) {
      if (block.count > 0) add_counts(block);
    }
    if (owner_.listener_ == nullptr) add_loops();
  }

 private:
  using Thread = CallTracker::Thread;

  struct Entry {
    std::vector<FlowBlock*> blocks;
    uint16_t record_words = kUndefinedBlockWords;
    StackEffect effect;
  };

  bool is_wanted() const {
    return owner_.options_.pid.value_or(info_.pid) == info_.pid &&
           owner_.options_.thread.value_or(tid_) == tid_;
  }

  Thread& running() {
    if (thread_ != nullptr) return *thread_;
    const auto [found, added] = threads_.try_emplace(tid_);
    thread_ = &found->second;
    if (added)
      static_cast<FlowThread&>(*thread_) = {&info_, owner_.threads_++, tid_, 0, std::nullopt, 0};
    thread_->time = time_;
    calls_.switch_to(thread_);
    return *thread_;
  }

  void record_branch(FlowBlock& last, uint64_t address) {
    constexpr uint64_t kPageBytes = 4096;
    if (last.exit == BlockExit::kBranch) {
      const bool is_taken = address != last.end;
      last.taken += is_taken ? 1 : 0;
      last.not_taken += is_taken ? 0 : 1;
      last.target = is_taken ? address : last.target;
      last.mispredictions += predictor_.mispredicts(last.site, is_taken) ? 1 : 0;
    } else if (last.is_indirect) {
      ++last.taken;
      last.mispredictions +=
          predictor_.mispredicts_target(last.site, address % kPageBytes + 1) ? 1 : 0;
      last.target = address;
    } else {
      last.target = address;
    }
  }

  void handle_flow_event(const Event& event) {
    Thread& thread = running();
    if (!is_counted_) return thread.machine.follow(event);
    const bool is_break = event.kind == EventKind::kFlowBreak;
    const auto kind =
        static_cast<FlowBreak>(std::min(event.values[0], static_cast<uint64_t>(FlowBreak::kLost)));
    const uint64_t address = is_break                                ? event.values[1]
                             : event.kind == EventKind::kSignalEnter ? event.values[3]
                                                                     : 0;
    const bool is_lost = is_break && kind == FlowBreak::kLost;
    if (thread.last != nullptr && address != 0 && !is_lost) record_branch(*thread.last, address);
    owner_.report_.errors += is_lost ? 1 : 0;
    if (is_break) {
      calls_.take_break(kind, address);
    } else if (event.kind != EventKind::kFlowNote) {
      calls_.take_signal(event);
    }
    if (owner_.listener_ != nullptr && event.kind != EventKind::kSignalReturn)
      owner_.listener_->tell(thread, event);
  }

  void end_thread() {
    const uint64_t instructions = running().instructions;
    calls_.end();
    if (instructions > 0) {
      owner_.report_.threads.push_back(
          {info_.pid, tid_, info_.command.empty() ? "" : std::string(base_name(info_.command[0])),
           instructions});
    }
    threads_.erase(tid_);
    thread_ = nullptr;
  }

  static PlaceKey key_of(uint32_t row, const FlowPlace& place) {
    return {row, place.function, place.offset ? *place.offset : place.address};
  }

  void add_counts(const FlowBlock& block) {
    BranchReport& report = owner_.report_;
    FlowFunctions& functions = owner_.functions_;
    uint32_t row = 0;
    for (const Place& place : std::span(block.code->places).first(block.instructions)) {
      row = functions.row_of(place.function);
      functions.rows[row].instructions += block.count;
    }
    report.instructions += block.count * block.instructions;
    report.calls += block.exit == BlockExit::kCall ? block.count : 0;
    report.conditional_branches += block.exit == BlockExit::kBranch ? block.count : 0;
    report.mispredictions += block.mispredictions;
    if (owner_.listener_ != nullptr || (block.exit != BlockExit::kBranch && !block.is_indirect))
      return;
    const FlowPlace place = flow_place_of(*block.code, block.instructions - 1, functions.catalog());
    BranchFlow& branch =
        owner_.branches_.try_emplace(key_of(row, place), BranchFlow{place, block.is_indirect})
            .first->second;
    branch.executions += block.count;
    branch.taken += block.taken;
    branch.mispredictions += block.mispredictions;
  }

  void add_loops() {
    for (const auto& [row, loop] : loops_in(code_, owner_.functions_.catalog())) {
      const auto [found, added] = owner_.loops_.try_emplace(key_of(row, loop.head), loop);
      if (added) continue;
      found->second.entries += loop.entries;
      found->second.passes += loop.passes;
      found->second.trips += loop.trips;
      found->second.instructions += loop.instructions;
    }
  }

  BranchAnalysis& owner_;
  ImageInfo info_;
  FlowCode code_;
  CallTracker calls_;
  std::vector<Entry> entries_;
  std::map<ThreadId, Thread> threads_;
  ThreadId tid_ = 0;
  bool is_counted_ = true;
  Thread* thread_ = nullptr;  // null until running() looks it up
  std::optional<uint64_t> time_;
  BranchPredictor predictor_;
};

std::unique_ptr<ExecutionSink> BranchAnalysis::begin_image(const ImageInfo& image,
                                                           ExecutionSink* /*parent*/) {
  return std::make_unique<Image>(*this, image);
}

BranchReport BranchAnalysis::finish(Losses& losses) {
  for (FunctionFlow& row : functions_.rows) {
    // Code can fall through into the next symbol, which leaves that function's total too low.
    row.total_instructions = std::max(row.total_instructions, row.instructions);
    report_.tail_calls += row.tail_calls;
    if (row.instructions > 0) report_.functions.push_back(row);
  }
  for (const auto& [key, loop] : loops_) report_.loops.push_back(loop);
  for (const auto& [key, branch] : branches_) {
    if (branch.mispredictions > 0) report_.branches.push_back(branch);
  }
  std::ranges::stable_sort(report_.functions, std::greater(), &FunctionFlow::instructions);
  std::ranges::stable_sort(report_.loops, std::greater(), &LoopFlow::instructions);
  std::ranges::stable_sort(report_.branches, std::greater(), &BranchFlow::mispredictions);
  std::ranges::stable_sort(report_.threads, std::greater(), &ThreadFlow::instructions);
  if (overflows_ > 0) {
    losses.add("cut-stack",
               "a thread had " + with_commas(CallStack::kMaxDepth) +
                   " calls open at once, which were all ended there, so their totals are too low",
               overflows_);
  }
  if (guesses_ > 0) {
    losses.add("guessed-stack",
               "a thread switched stacks, or jumped into a function that had several calls open, "
               "so stacks and totals with callees may be wrong; other counts are exact",
               guesses_);
  }
  return std::move(report_);
}

}  // namespace footfall
