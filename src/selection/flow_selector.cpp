#include "selection/flow_selector.h"

#include <algorithm>

#include "base/text.h"
#include "model/basic_blocks.h"

namespace footfall {

namespace {

// The kernel truncates a command's name (comm) to 15 bytes.
bool is_named(const ImageInfo& image, std::string_view wanted) {
  constexpr size_t kKernelsNameBytes = 15;
  return !image.command.empty() && base_name(image.command[0]).substr(0, kKernelsNameBytes) ==
                                       base_name(wanted).substr(0, kKernelsNameBytes);
}

}  // namespace

class FlowSelector::Image final : public ExecutionSink {
 public:
  Image(FlowSelector& owner, const ImageInfo& image, const Image* parent)
      : owner_(owner),
        choice_(owner.choice_),
        switch_(owner.switches_.try_emplace(image.pid, owner.last_switch_).first->second) {
    if (parent != nullptr) {
      switch_ = parent->switch_;
      mappings_ = parent->mappings_;
    }
    if (choice_.command && !is_named(image, *choice_.command)) return;
    owner.saw_command_ = true;
    next_ = owner.next_.begin_image(image, parent != nullptr ? parent->next_.get() : nullptr);
  }

  void define(BlockId id, const Block& block) override {
    if (!next_) return;
    if (!choice_.has_ranges()) return next_->define(id, block);
    if (id >= entries_.size()) entries_.resize(id + size_t{1});
    Entry& entry = entries_[id];
    entry.record_words = block.record_words;
    for (const Part& part : entry.parts) free_ids_.push_back(part.id);
    entry.parts.clear();
    for (size_t first = 0; first < block.retired;) {
      Part part = part_at(block.instruction_address(first));
      size_t end = first + 1;
      while (end < block.retired && part.can_extend_to(part_at(block.instruction_address(end))))
        ++end;
      part.id = free_ids_.empty() ? ++last_id_ : free_ids_.back();
      if (!free_ids_.empty()) free_ids_.pop_back();
      Block code = instructions_of(block, first, end);
      if (end == block.retired && !has_holes_) code.stack_pointer = block.stack_pointer;
      if (part.is_kept) next_->define(part.id, code);
      entry.parts.push_back(part);
      first = end;
    }
  }

  void execute(std::span<const uint64_t> records) override {
    if (!next_) return;
    if (!choice_.has_ranges()) return next_->execute(records);
    const uint64_t* const end = records.data() + records.size();
    for (const uint64_t* record = records.data(); record != end; record += record_words(*record)) {
      for (const Part& part : entry_for(std::span(entries_), record, end).parts) {
        if (part.action && switch_ != Switch::kOffForGood)
          owner_.last_switch_ = switch_ = *part.action;
        owner_.saw_start_ |= part.action == Switch::kOn;
        owner_.saw_stop_ |= part.action == Switch::kOff;
        owner_.saw_final_ |= part.action == Switch::kOffForGood;
        owner_.saw_kept_ |= part.is_kept;
        const bool is_traced = part.is_kept && switch_ == Switch::kOn;
        if (is_traced) {
          passed_.push_back(record_header(part.id, record_words(*record)));
          passed_.insert(passed_.end(), record + 1, record + record_words(*record));
        } else if (*is_inside_) {
          flush();
          next_->event(
              {EventKind::kFlowBreak, {static_cast<uint64_t>(FlowBreak::kLeft), part.address}});
        }
        *is_inside_ = is_traced;
      }
    }
    flush();
  }

  void event(const Event& event) override {
    using enum EventKind;
    if (event.kind == kMap && !event.text.empty()) note_mapping(event);
    if (event.kind == kThreadSwitch) is_inside_ = &threads_[event.values[0]];
    const bool is_of_flow =
        event.kind == kSignalEnter || event.kind == kSignalReturn || event.kind == kFlowNote ||
        (event.kind == kFlowBreak && event.values[0] != static_cast<uint64_t>(FlowBreak::kLost));
    if (!next_ || (is_of_flow && choice_.has_ranges() && !*is_inside_)) return;
    if (event.kind != kSignalEnter || !has_holes_) return next_->event(event);
    // The signal's return may be filtered out, so its entry is reported as a plain interrupt.
    next_->event({kFlowBreak, {static_cast<uint64_t>(FlowBreak::kInterrupt), event.values[3]}});
  }

  void set_stack(std::span<const Frame> frames) override {
    if (next_ && !choice_.has_ranges()) next_->set_stack(frames);
  }

  void finish() override {
    if (next_) next_->finish();
  }

  bool wants_records() const override {
    return next_ && switch_ != Switch::kOffForGood && next_->wants_records();
  }

 private:
  struct Part {
    uint64_t address = 0;
    bool is_kept = false;
    std::optional<Switch> action;  // before its first instruction
    BlockId id = 0;

    bool can_extend_to(const Part& next) const {
      return next.is_kept == is_kept &&
             (!next.action || (action == Switch::kOffForGood && next.action == action));
    }
  };

  struct Entry {
    uint16_t record_words = kUndefinedBlockWords;
    std::vector<Part> parts;
  };

  struct Mapping {
    uint64_t start;
    uint64_t bytes;
    uint64_t offset;
    std::string path;
  };

  void note_mapping(const Event& event) {
    const Mapping added{event.values[0], event.values[1], event.values[2], std::string(event.text)};
    std::erase_if(mappings_, [&](const Mapping& old) {
      return old.start >= added.start && old.start - added.start + old.bytes <= added.bytes;
    });
    mappings_.push_back(added);
  }

  Part part_at(uint64_t address) const {
    const auto mapping =
        std::find_if(mappings_.rbegin(), mappings_.rend(),
                     [&](const Mapping& one) { return address - one.start < one.bytes; });
    const auto holds = [&](const CodeRange& range) {
      if (range.path.empty()) return range.first <= address && address <= range.last;
      if (mapping == mappings_.rend() || mapping->path != range.path) return false;
      const uint64_t offset = address - mapping->start + mapping->offset;
      return range.first <= offset && offset <= range.last;
    };
    Part part{address, choice_.kept.empty() || std::ranges::any_of(choice_.kept, holds),
              std::nullopt};
    if (choice_.start && holds(*choice_.start)) part.action = Switch::kOn;
    if (choice_.stop && holds(*choice_.stop)) part.action = Switch::kOff;
    if (std::ranges::any_of(choice_.final, holds)) part.action = Switch::kOffForGood;
    return part;
  }

  void flush() {
    if (!passed_.empty()) next_->execute(passed_);
    passed_.clear();
  }

  FlowSelector& owner_;
  const FlowChoice& choice_;
  // If the trace has holes, the stack pointer is omitted, since untraced calls move it too.
  bool has_holes_ = !choice_.kept.empty() || choice_.stop;
  Switch& switch_;
  std::unique_ptr<ExecutionSink> next_;  // null unless this is the chosen program
  std::vector<Mapping> mappings_;
  std::vector<Entry> entries_;
  std::vector<BlockId> free_ids_;
  BlockId last_id_ = 0;
  std::map<uint64_t, bool> threads_;  // by thread: whether its last instruction was traced
  bool* is_inside_ = &threads_[0];
  std::vector<uint64_t> passed_;
};

std::unique_ptr<ExecutionSink> FlowSelector::begin_image(const ImageInfo& image,
                                                         ExecutionSink* parent) {
  return std::make_unique<Image>(*this, image, static_cast<const Image*>(parent));
}

std::vector<std::string> FlowSelector::warnings() const {
  if (choice_.command && !saw_command_)
    return {"--comm: no program named " + excerpt(*choice_.command) + " ran"};
  std::vector<std::string> sentences;
  if (choice_.start && !saw_start_)
    sentences.emplace_back("--start-addr: no instruction at that address ran");
  if (!choice_.kept.empty() && !saw_kept_)
    sentences.emplace_back("--filter: no instruction in that range ran");
  if (choice_.stop && !saw_stop_ && !saw_final_)
    sentences.emplace_back("--stop-addr: no instruction at that address ran");
  if (!choice_.final.empty() && !saw_final_)
    sentences.emplace_back("--stop-range: no instruction in that range ran");
  return sentences;
}

bool FlowSelector::has_traced() const {
  return (!choice_.command || saw_command_) && (!choice_.start || saw_start_) &&
         (choice_.kept.empty() || saw_kept_);
}

}  // namespace footfall
