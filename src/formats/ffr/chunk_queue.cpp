#include "formats/ffr/chunk_queue.h"

#include "base/error.h"

namespace footfall::ffr {

namespace {
constexpr size_t kDepth = 3;
}

ChunkQueue::ChunkQueue(Writer::Output output)
    : output_(std::move(output)),
      pending_(kDepth, [this](const Pending& chunk) { write(chunk); }) {}

void ChunkQueue::submit(ChunkType type, std::vector<std::string> sections,
                        std::span<RawSection> raw, std::vector<std::string> last) {
  Pending& chunk = pending_.current();
  chunk.type = type;
  chunk.sections = std::move(sections);
  chunk.last = std::move(last);
  chunk.raw.resize(raw.size());
  for (size_t i = 0; i < raw.size(); ++i) {
    std::swap(chunk.raw[i], raw[i]);
    raw[i].used = 0;
  }
  pending_.submit();
}

void ChunkQueue::write(const Pending& chunk) {
  if (failed_) return;
  std::vector<std::string_view> sections(chunk.sections.begin(), chunk.sections.end());
  for (const RawSection& raw : chunk.raw) sections.emplace_back(raw.bytes.data(), raw.used);
  sections.insert(sections.end(), chunk.last.begin(), chunk.last.end());
  const auto put = [&](std::string_view bytes) {
    output_(bytes);
    bytes_written_ += bytes.size();
  };
  try {
    if (bytes_written_ == 0) put(file_header());
    put(packer_.pack(chunk.type, sections));
  } catch (const Error& error) {
    failure_ = error.what();
    failed_ = true;
  }
}

}  // namespace footfall::ffr
