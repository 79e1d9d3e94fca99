#include "formats/ffr/chunk_feed.h"

#include <utility>

#include "formats/ffr/sections.h"

namespace footfall::ffr {

namespace {
// The reader's own work on a chunk takes longer than decoding it does.
constexpr size_t kChunksAhead = 2;
}  // namespace

std::string_view OpenChunk::section(size_t index) {
  std::optional<std::string_view>& section = sections_.at(index);
  if (!section) {
    section = unpacker_.unpack(chunk_.payload, index, buffers_[index],
                               index == kValues ? RecordDecoder::kValuePadding : 0);
  }
  return *section;
}

// The reader's catalog is not this thread's to touch, and only the lengths of records matter here.
void OpenChunk::decode_records() {
  Catalog names;
  records_.start_chunk(section(kBlockIds), section(kValues));
  Block block;
  for (SectionReader blocks(section(kBlocks), names); !blocks.empty(); records_.add_block(block))
    blocks.block(block);
  std::vector<size_t> stretches;
  size_t left = records_.remaining();
  std::vector<Frame> frames;
  for (SectionReader events(section(kEvents), names); !events.empty(); events.event(frames))
    left -= stretches.emplace_back(events.varint(left));
  stretches.push_back(left);
  records_.decode_ahead(stretches);
  is_decoded_ = true;
}

void OpenChunk::work_ahead(bool decodes_records) {
  try {
    size_t index = 0;
    for (ByteReader rest(chunk_.payload); !rest.empty() && index < kSections; section(index++))
      rest.bytes(rest.fixed<uint32_t>());
    if (decodes_records && type() == ChunkType::kExecution) decode_records();
  } catch (const std::exception&) {
    return;  // the reader comes to the same fault, if it matters
  }
}

void ChunkFeed::load(bool is_ahead, bool is_skipping) {
  const std::optional<ChunkScanner::Chunk> found = scanner_.next(losses_at_end_);
  has_ended_ = !found;
  if (!found) return;
  if (spare_.empty()) spare_.push_back(std::make_unique<OpenChunk>());
  OpenChunk& chunk = *chunks_.emplace_back(std::move(spare_.back()));
  spare_.pop_back();
  chunk.chunk_ = *found;
  chunk.losses_before_ = std::exchange(losses_at_end_, {});
  chunk.sections_ = {};
  chunk.is_decoded_ = false;
  if (pool_ == nullptr) return;
  chunk.chunk_.payload = chunk.payload_ = found->payload;
  if (!is_ahead || is_skipping) return;
  chunk.task_.emplace(*pool_, [&chunk, this] { chunk.work_ahead(decodes_records_); }).offer();
}

OpenChunk* ChunkFeed::next(bool is_skipping) {
  if (!chunks_.empty()) {
    spare_.push_back(std::move(chunks_.front()));
    chunks_.pop_front();
  }
  const size_t wanted = pool_ != nullptr && pool_->has_spare_thread() ? 1 + kChunksAhead : 1;
  while (!has_ended_ && chunks_.size() < wanted) load(!chunks_.empty(), is_skipping);
  losses_.add_all((chunks_.empty() ? losses_at_end_ : chunks_.front()->losses_before_).list());
  if (chunks_.empty()) return nullptr;
  chunks_.front()->task_.reset();
  return chunks_.front().get();
}

}  // namespace footfall::ffr
