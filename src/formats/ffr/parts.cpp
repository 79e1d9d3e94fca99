#include "formats/ffr/parts.h"

#include <algorithm>
#include <map>

#include "formats/ffr/chunks.h"
#include "formats/ffr/sections.h"

namespace footfall::ffr {

namespace {

// From one chunk's header to the next. Whatever is amiss throws BadData.
class ChunkWalker {
 public:
  explicit ChunkWalker(const Input& input) : input_(input) {
    if (input.read_at(0, end_) != file_header()) throw BadData("it has another header");
  }

  ChunkType next() {
    const auto header = chunk_header_in(input_.read_at(offset_ = end_, kChunkHeadBytes));
    if (!header || header->sequence != sequence_++ || header->payload_bytes > kMaxPayloadBytes)
      throw BadData("a chunk is missing");
    header_ = *header;
    end_ = offset_ + kChunkHeadBytes + header_.payload_bytes;
    return header_.type;
  }

  uint64_t offset() const { return offset_; }
  bool is_last() const { return input_.read_at(end_, 1).empty(); }

  void check() const {
    if (!is_sound(header_, payload(header_.payload_bytes))) throw BadData("a chunk is damaged");
  }

  std::string_view first_section() {
    const auto bytes = ByteReader(payload(sizeof(uint32_t))).fixed<uint32_t>();
    return unpacker_.unpack(payload(sizeof bytes + uint64_t{bytes}), 0, buffer_);
  }

  ChunkState state() {
    ByteReader section(first_section());
    return ChunkState::read(section);
  }

 private:
  std::string payload(uint64_t most) const {
    return input_.read_at(offset_ + kChunkHeadBytes,
                          std::min<uint64_t>(most, header_.payload_bytes));
  }

  const Input& input_;
  SectionUnpacker unpacker_;
  std::string buffer_;
  ChunkHeader header_;
  uint64_t sequence_ = 0;
  uint64_t offset_ = 0;
  uint64_t end_ = file_header().size();
};

struct Families {
  std::vector<Part> list;
  uint64_t accesses = 0;
  uint64_t start = 0;  // the offsets of those two chunks
  uint64_t end = 0;
};

Families find_families(const Input& input) {
  Families families;
  ChunkWalker chunk(input);
  if (chunk.next() != ChunkType::kStart) throw BadData("it has no start");
  chunk.check();
  families.start = chunk.offset();
  std::map<uint64_t, size_t> family_of;  // by image
  ChunkType type{};
  while ((type = chunk.next()) == ChunkType::kExecution) {
    const ChunkState state = chunk.state();
    if (!family_of.contains(state.image)) {
      // A damaged first chunk could name the wrong parent.
      chunk.check();
      if (state.index != 0 || state.image != family_of.size() ||
          state.parent_plus_1 > state.image || (state.flags & kIsBranchTrace) != 0)
        throw BadData("an image is out of order");
      if (state.parent_plus_1 == 0) families.list.emplace_back();
      family_of[state.image] = state.parent_plus_1 == 0 ? families.list.size() - 1
                                                        : family_of.at(state.parent_plus_1 - 1);
    }
    Part& family = families.list[family_of[state.image]];
    family.offsets.push_back(chunk.offset());
    family.accesses += state.accesses;
    families.accesses += state.accesses;
  }
  if (type != ChunkType::kEnd || !chunk.is_last()) throw BadData("it has other chunks");
  chunk.check();
  families.end = chunk.offset();
  return families;
}

}  // namespace

Opening read_opening(const Input& input) {
  try {
    ChunkWalker chunk(input);
    if (chunk.next() != ChunkType::kStart) return {};
    chunk.check();
    Opening opening{std::string(chunk.first_section())};
    const ChunkType type = chunk.next();
    opening.has_accesses =
        type == ChunkType::kAccesses ||
        (type == ChunkType::kExecution && (chunk.state().flags & kIsBranchTrace) == 0);
    return opening;
  } catch (const BadData&) {
    return {};
  }
}

std::vector<Part> cut_into_parts(const Input& input, size_t most_parts, uint64_t least_accesses) {
  Families families;
  try {
    families = find_families(input);
  } catch (const BadData&) {
    return {};  // one reader takes it whole, and says what is wrong
  }
  const uint64_t least = std::max({families.accesses / most_parts, least_accesses, uint64_t{1}});
  std::vector<Part> parts;
  uint64_t left = families.accesses;
  for (const Part& family : families.list) {
    if (parts.empty() || (parts.back().accesses >= least && left >= least))
      parts.push_back({{families.start}});
    Part& part = parts.back();
    part.offsets.insert(part.offsets.end(), family.offsets.begin(), family.offsets.end());
    part.accesses += family.accesses;
    left -= family.accesses;
  }
  if (parts.size() < 2) return {};
  for (Part& part : parts) std::ranges::sort(part.offsets);
  parts[0].offsets.push_back(families.end);
  parts[0].has_end = true;
  return parts;
}

}  // namespace footfall::ffr
