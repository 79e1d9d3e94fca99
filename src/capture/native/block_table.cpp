#include "capture/native/block_table.h"

#include <fmt/format.h>

#include <bit>
#include <numeric>

#include "base/packing.h"

namespace footfall::native {

namespace {

// The kinds of parts of an expanded block. A part's key is its kind plus a number.
constexpr uint64_t kCutPart = uint64_t{1} << 32;
constexpr uint64_t kStepsPart = uint64_t{2} << 32;
constexpr uint64_t kAccessPart = uint64_t{3} << 32;
constexpr uint64_t kRetirementPart = uint64_t{4} << 32;
constexpr uint64_t kRowPart = uint64_t{5} << 32;

constexpr size_t kMostBufferedWords = 1536;
constexpr size_t kRowWords = 3;

// The low `bytes` of `value`, as a signed number.
int64_t sign_extended(uint64_t value, unsigned bytes) {
  const unsigned spare = 64 - 8 * bytes;
  return static_cast<int64_t>(value << spare) >> spare;
}

uint64_t address_mask(const BlockDefinition& definition) {
  return definition.has_short_addresses ? UINT32_MAX : UINT64_MAX;
}

// A bit for each lane that is enabled. For lanes that are packed in memory, the bits are packed
// too.
uint64_t enabled_lanes(const LaneShape& shape, const uint64_t* entry) {
  uint64_t mask = entry[2] & UINT64_MAX >> (64 - shape.lanes);
  if (shape.mask_bytes != 0) {
    const auto* const bytes = reinterpret_cast<const uint8_t*>(entry + 2);
    mask = 0;
    for (size_t lane = 0; lane < shape.lanes; ++lane)
      mask |= (bytes[(lane + 1) * shape.mask_bytes - 1] >> 7 & uint64_t{1}) << lane;
  }
  return shape.is_packed && mask != 0 ? UINT64_MAX >> (64 - std::popcount(mask)) : mask;
}

// Enabled lanes that lie side by side. One record stands for them all.
struct Row {
  uint64_t first;
  uint64_t lanes;
  bool is_last;  // Its record retires the instruction.

  uint64_t key() const { return kRowPart + 2 * lanes + (is_last ? 1 : 0); }
};

// Takes the lowest row out of the mask. An empty mask has one row of no lanes.
Row take_row(uint64_t& mask) {
  const unsigned first = std::countr_zero(mask) % 64;
  const unsigned lanes = std::countr_one(mask >> first);
  mask &= mask + (uint64_t{1} << first);
  return {first, lanes, mask == 0};
}

// Of the compacted form, with these components.
uint32_t save_area_bytes(uint64_t components) {
  constexpr uint32_t kLegacyAndHeaderBytes = 576;
  constexpr std::array<uint32_t, 20> kBytes = {0, 0, 256, 64, 64, 64, 512, 1024, 0,    8,
                                               0, 0, 0,   0,  0,  0,  0,   64,   8192, 128};
  uint32_t bytes = kLegacyAndHeaderBytes;
  for (size_t i = 0; i < kBytes.size(); ++i) bytes += (components >> i & 1) * kBytes[i];
  return bytes;
}

void shorten(BlockDefinition& block, size_t instructions, BlockExit exit) {
  block.lengths.resize(instructions);
  block.code.resize(std::accumulate(block.lengths.begin(), block.lengths.end(), size_t{0}));
  std::erase_if(block.accesses,
                [&](const AccessDefinition& access) { return access.instruction >= instructions; });
  block.exit = static_cast<uint8_t>(exit);
  block.stack_pointer.reset();
}

}  // namespace

BlockTable::BlockTable(RunContext& context, uint32_t pid,
                       std::shared_ptr<const PackedBlocks> packed, ExecutionSink& sink)
    : context_(context),
      packed_(std::move(packed)),
      sink_(sink),
      generated_names_(fmt::format("/tmp/perf-{}.map", pid)) {}

BlockDefinition BlockTable::unpacked(uint32_t id) const {
  if (id - kFirstBlockId >= packed_->size()) throw BadData("an entry is of no known block");
  const auto own = packed_->begin() + (id - kFirstBlockId);
  auto whole = own;
  while (whole->empty()) --whole;
  BlockDefinition definition;
  ByteReader in(*whole);
  unpack(in, definition);
  if (whole == own) return definition;
  const SideExit exit = definition.side_exits.at(own - whole - 1);
  shorten(definition, exit.instructions, BlockExit::kBranch);
  definition.words = exit.words;
  return definition;
}

// Returns the header of the new block's records.
uint64_t BlockTable::define(const BlockDefinition& definition, size_t retired) {
  flush();
  const CaptureOptions& options = context_.options;
  const LoadedModule& module = context_.modules.at(definition.module);
  if (announced_modules_.insert(definition.module).second) {
    module.announce(sink_, !options.is_branch_trace);
    announced_units_.clear();
  }

  block_.address = definition.address;
  block_.exit = static_cast<BlockExit>(definition.exit);
  block_.record_words = definition.words;
  block_.retired = retired;
  block_.lengths.assign(definition.lengths.begin(), definition.lengths.end());
  block_.code.assign(definition.code.begin(), definition.code.end());
  block_.stack_pointer.reset();
  if (const auto& pointer = definition.stack_pointer)
    block_.stack_pointer = {pointer->offset, pointer->word};
  module.name_block(block_, options.wants_places, options.is_branch_trace);

  std::optional<Place> generated;
  if (!module.file->address_of(definition.address - module.bias)) {
    if (std::string name = generated_names_.find(definition.address); !name.empty()) {
      block_.function = context_.catalog.intern(Function{std::move(name), "[JIT]", ""});
      generated = {block_.function, {}};
    }
  }
  block_.accesses.clear();
  block_.last_source_line = {};
  for (const AccessDefinition& access : definition.accesses) {
    const uint64_t address = block_.instruction_address(access.instruction);
    const Site site =
        generated ? Site{address, *generated, access.size} : module.site_at(address, access.size);
    block_.last_source_line = site.place.line;
    block_.accesses.push_back({{access.address.offset, access.address.word},
                               context_.catalog.intern(site, access.is_write),
                               access.instruction});
  }
  block_.check();
  module.announce_types(block_, announced_units_, sink_);
  if (options.attach) module.announce_accessed_types(block_, sink_);
  sink_.define(++last_id_, block_);
  return record_header(last_id_, definition.words);
}

// `change` makes the part's definition from a copy of the block's, the first time.
template <class Change>
uint64_t BlockTable::part(Expanded& block, uint64_t key, size_t retired, Change change) {
  uint64_t& header = block.parts[key];
  if (header == 0) {
    BlockDefinition definition = block.definition;
    change(definition);
    header = define(definition, retired);
  }
  return header;
}

bool BlockTable::take(std::span<const uint64_t> before, const uint64_t* entry) {
  records_.insert(records_.end(), before.begin(), before.end());
  const uint32_t id = id_of(*entry);
  const uint64_t cut = *entry >> kCutShift;
  auto found = expanded_.find(id);
  if (found == expanded_.end()) {
    BlockDefinition definition = unpacked(id);
    if (cut == 0 && (definition.shape == BlockShape::kPlain ||
                     definition.shape == BlockShape::kUnknownAccesses)) {
      if (*entry != entry_header(id, definition.words))
        throw BadData("an entry does not fit its block");
      headers_.resize(std::max<size_t>(headers_.size(), id + 1));
      headers_[id] = {static_cast<uint32_t>(*entry),
                      static_cast<uint32_t>(define(definition, definition.lengths.size()))};
      if (definition.shape == BlockShape::kUnknownAccesses) {
        context_.losses.add("unsupported-instruction",
                            fmt::format("an instruction in {} ran, but the recorder cannot tell "
                                        "its accesses, so they are not counted",
                                        context_.catalog.function(block_.function).name));
      }
      return true;
    }
    found = expanded_.emplace(id, Expanded{std::move(definition), {}}).first;
  }
  Expanded& block = found->second;
  const BlockDefinition& definition = block.definition;
  if (record_words(*entry) != definition.words || cut > definition.lengths.size() + 1)
    throw BadData("an entry does not fit its block");
  if (definition.shape == BlockShape::kRepeat) {
    add_steps(block, entry);
    if (cut == 0) add_retirement(block);
  } else if (cut != 0) {
    add_cut_block(block, entry, cut - 1);
  } else if (definition.shape == BlockShape::kLanes) {
    add_lanes(block, entry);
  } else if (definition.shape == BlockShape::kSaveArea) {
    const uint64_t components =
        (entry[3] << 32 | static_cast<uint32_t>(entry[2])) & definition.enabled_state;
    add_access(block, entry[1], save_area_bytes(components), 1);
  } else if (definition.shape == BlockShape::kBitTest) {
    const uint32_t size = definition.accesses[0].size;
    add_access(block, entry[1] + ((sign_extended(entry[2], size) >> 3) & -int64_t{size}), size, 1);
  } else {
    // Until now, a signal has cut it short each time.
    expanded_.erase(found);
    return take({}, entry);
  }
  if (records_.size() >= kMostBufferedWords) flush();
  return false;
}

void BlockTable::add_cut_block(Expanded& block, const uint64_t* entry, size_t completed) {
  records_.push_back(part(block, kCutPart + completed, completed, [&](BlockDefinition& head) {
    shorten(head, completed, BlockExit::kFallThrough);
  }));
  records_.insert(records_.end(), entry + 1, entry + block.definition.words);
}

// A record stands for many steps, so that a long string costs little more than its accesses.
void BlockTable::add_steps(Expanded& block, const uint64_t* entry) {
  const AccessDefinition& first = block.definition.accesses[0];
  const uint64_t mask = address_mask(block.definition);
  const uint64_t pointer = 1 + first.address.word;
  const bool is_backward = ((entry[3 + pointer] - entry[pointer]) & mask) > mask / 2;
  const uint64_t stride = is_backward ? -uint64_t{first.size} : first.size;
  uint64_t source = entry[2] & mask;
  uint64_t destination = entry[3] & mask;
  uint64_t left = (entry[1] - entry[4]) & mask;
  for (const uint64_t steps : {32, 1}) {
    if (left < steps) continue;
    const uint64_t header =
        part(block, kStepsPart + 2 * steps + (is_backward ? 1 : 0), 0, [&](BlockDefinition& run) {
          run.words = 3;
          const Accesses one_step = std::exchange(run.accesses, {});
          for (uint64_t step = 0; step < steps; ++step) {
            for (const AccessDefinition& access : one_step)
              run.accesses.emplace_back(access).address.offset = step * stride;
          }
        });
    for (; left >= steps; left -= steps, source += steps * stride, destination += steps * stride) {
      for (const uint64_t word : {header, source, destination}) records_.push_back(word);
      if (records_.size() < kMostBufferedWords) continue;
      flush();
      if (!sink_.wants_records()) return;
    }
  }
}

// Most masks enable one row, as at the end of a string. Its record takes the entry's place.
bool BlockTable::rewrite_lanes(const Masked& masked, uint64_t* entry) {
  uint64_t mask = enabled_lanes(masked.shape, entry);
  const Row row = take_row(mask);
  if (!row.is_last || masked.headers[row.lanes] == 0) return false;
  entry[0] = masked.headers[row.lanes];
  entry[1] += row.first * masked.lane_bytes;
  entry[2] = 0;
  return true;
}

BlockTable::Masked& BlockTable::masked_for(const BlockDefinition& definition, uint64_t header) {
  headers_.resize(std::max<size_t>(headers_.size(), id_of(header) + 1));
  Headers& known = headers_[id_of(header)];
  if (known.of_entry != (header | kIsMasked)) {
    known = {static_cast<uint32_t>(header | kIsMasked), static_cast<uint32_t>(masked_.size())};
    masked_.push_back({definition.lanes, definition.accesses[0].size});
  }
  return masked_[known.of_record];
}

void BlockTable::add_lanes(Expanded& block, const uint64_t* entry) {
  const LaneShape& shape = block.definition.lanes;
  const uint64_t size = block.definition.accesses[0].size;
  uint64_t mask = enabled_lanes(shape, entry);
  if (shape.index_bytes != 0) {
    const uint64_t* const indexes = entry + (shape.mask_bytes == 0 ? 3 : 6);
    for (; mask != 0; mask &= mask - 1) {
      const uint64_t at = std::countr_zero(mask) * uint64_t{shape.index_bytes};
      const uint64_t index = sign_extended(indexes[at / 8] >> at % 8 * 8, shape.index_bytes);
      add_access(block, (entry[1] + index * shape.scale) & address_mask(block.definition), size, 0);
    }
    return add_retirement(block);
  }
  do {
    const Row row = take_row(mask);
    const uint64_t header =
        part(block, row.key(), row.is_last ? 1 : 0, [&](BlockDefinition& whole) {
          whole.words = kRowWords;
          whole.accesses.resize(row.lanes, AccessDefinition(whole.accesses[0]));
          for (size_t lane = 0; lane < row.lanes; ++lane)
            whole.accesses[lane].address.offset = lane * size;
        });
    if (row.is_last && block.definition.words == kRowWords)
      masked_for(block.definition, *entry).headers[row.lanes] = header;
    for (const uint64_t word : {header, entry[1] + row.first * size, uint64_t{0}})
      records_.push_back(word);
  } while (mask != 0);
}

void BlockTable::add_access(Expanded& block, uint64_t address, uint32_t size, size_t retired) {
  const uint64_t header = part(block, kAccessPart + size, retired, [&](BlockDefinition& one) {
    one.words = 2;
    for (AccessDefinition& access : one.accesses) access.size = size;
  });
  records_.push_back(header);
  records_.push_back(address);
}

void BlockTable::add_retirement(Expanded& block) {
  records_.push_back(part(block, kRetirementPart, 1, [](BlockDefinition& end) {
    end.words = 1;
    end.accesses.clear();
  }));
}

void BlockTable::flush() {
  if (!records_.empty()) sink_.execute(records_);
  records_.clear();
}

}  // namespace footfall::native
