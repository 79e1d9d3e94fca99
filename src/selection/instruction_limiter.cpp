#include "selection/instruction_limiter.h"

#include <algorithm>

namespace footfall {

namespace {

Block first_instructions(Block block, uint8_t count) {
  if (count == block.lengths.size()) return block;
  block.code.resize(block.instruction_address(count) - block.address);
  block.lengths.resize(count);
  block.places.resize(std::min<size_t>(block.places.size(), count));
  std::erase_if(block.accesses,
                [&](const BlockAccess& access) { return access.instruction >= count; });
  block.retired = count;
  block.exit = BlockExit::kFallThrough;
  block.stack_pointer.reset();
  return block;
}

}  // namespace

class InstructionLimiter::Sink final : public ExecutionSink {
 public:
  Sink(InstructionLimiter& owner, const ImageInfo& image, const Sink* parent)
      : owner_(owner),
        next_(owner.next_.begin_image(image, parent != nullptr ? parent->next_.get() : nullptr)),
        left_(owner.instructions_) {}

  void define(BlockId id, const Block& block) override {
    if (id >= summaries_.size()) {
      summaries_.resize(id + size_t{1});
      definitions_.resize(id + size_t{1});
    }
    summaries_[id] = {block.record_words, block.retired};
    definitions_[id] = block;
    next_->define(id, block);
  }

  void execute(std::span<const uint64_t> records) override {
    if (left_ == 0) return;
    const uint64_t* record = records.data();
    const uint64_t* const end = record + records.size();
    while (record != end) {
      const Summary& block = entry_for(std::span(summaries_), record, end);
      if (block.retired >= left_) break;
      left_ -= block.retired;
      record += block.record_words;
    }
    next_->execute({records.data(), record});
    if (record != end) execute_last(record);
  }

  void event(const Event& event) override {
    if (left_ > 0) next_->event(event);
  }
  void set_stack(std::span<const Frame> frames) override {
    if (left_ > 0) next_->set_stack(frames);
  }
  void finish() override { next_->finish(); }
  bool wants_records() const override { return left_ > 0; }

 private:
  struct Summary {
    uint16_t record_words = kUndefinedBlockWords;
    uint8_t retired = 0;
  };

  void execute_last(const uint64_t* record) {
    const Block& block = definitions_[record_block(*record)];
    std::vector<uint64_t> copy(record, record + block.record_words);
    copy[0] = record_header(kScratchBlock, block.record_words);
    next_->define(kScratchBlock, first_instructions(block, static_cast<uint8_t>(left_)));
    next_->execute(copy);
    left_ = 0;
    owner_.is_reached_ = true;
  }

  InstructionLimiter& owner_;
  std::unique_ptr<ExecutionSink> next_;
  uint64_t left_;
  std::vector<Summary> summaries_;
  std::vector<Block> definitions_;
};

std::unique_ptr<ExecutionSink> InstructionLimiter::begin_image(const ImageInfo& image,
                                                               ExecutionSink* parent) {
  return std::make_unique<Sink>(*this, image, static_cast<const Sink*>(parent));
}

}  // namespace footfall
