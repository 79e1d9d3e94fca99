#include "capture/native/supervisor/code_cache.h"

#include <algorithm>

#include "base/packing.h"

namespace footfall::native {

namespace {

// A stop costs about as much as translating ten blocks, so each one translates some that may come
// next.
constexpr size_t kBlocksAhead = 16;
constexpr size_t kChangingBlocksAhead = 6;
constexpr size_t kLookupEntryBytes = 64;

}  // namespace

CodeCache::CodeCache(std::shared_ptr<Arena> arena, CodeMap map, const TranslationOptions& options,
                     Publish publish)
    : arena_(std::move(arena)),
      map_(std::move(map)),
      options_(options),
      publish_(std::move(publish)) {
  begin_unit();
  options_.lookup_table = std::exchange(free_, free_ + kLookupTableBytes);
  Assembler code = room(kLookupEntryBytes);
  points_.add(code.here(), {0, kLookupRegisters, Point::kLookupMiss});
  code.trap();
  free_ = code.here();
}

CodeCache::~CodeCache() {
  for (const uint64_t unit : units_) arena_->give_back_code_unit(unit);
}

CodeCache::Target& CodeCache::target_of(uint64_t pc) {
  Target*& target = targets_by_pc_[pc];
  if (target == nullptr) target = &targets_.emplace_back();
  return *target;
}

void CodeCache::begin_unit() {
  free_ = units_.emplace_back(arena_->take_code_unit());
  points_.begin_unit(free_);
}

Assembler CodeCache::room(size_t bytes) {
  if (free_ + bytes > units_.back() + Arena::kCodeUnitBytes) begin_unit();
  return {arena_->at<uint8_t>(free_), free_};
}

void CodeCache::aim(uint64_t field, uint64_t destination) const {
  const std::atomic_ref word(*arena_->at<uint64_t>(field / 8 * 8));
  const unsigned shift = field % 8 * 8;
  const uint64_t distance = static_cast<uint32_t>(destination - (field + sizeof(int32_t)));
  word.store((word.load() & ~(uint64_t{UINT32_MAX} << shift)) | distance << shift,
             std::memory_order_release);
}

uint64_t CodeCache::destination_of(uint64_t pc, Target& target) {
  if (target.entry != 0) return target.entry;
  if (target.trap == 0) {
    Assembler code = room(kLookupEntryBytes);
    target.trap = code.here();
    points_.add(target.trap, {pc, 0, Point::kUntranslated});
    code.trap();
    free_ = code.here();
  }
  return target.trap;
}

void CodeCache::add_link(const Translation::Link& link) {
  Target& target = target_of(link.pc);
  target.incoming.push_back(link.field);
  aim(link.field, destination_of(link.pc, target));
}

void CodeCache::add_to_lookup(uint64_t pc) {
  if (std::exchange(target_of(pc).is_in_lookup, true)) return;
  const uint64_t origin = options_.lookup_table + kLookupTableBytes;
  const std::atomic_ref first(arena_->at<int32_t>(options_.lookup_table)[pc & UINT16_MAX]);
  Assembler code = room(kLookupEntryBytes);
  const uint64_t start = code.here();
  const uint64_t field = emit_lookup_entry(pc, origin + first.load(), code);
  free_ = code.here();
  add_link({field, pc});
  first.store(static_cast<int32_t>(start - origin), std::memory_order_release);
}

CodeCache::NewBlock CodeCache::add_block(BlockSource& source,
                                         std::vector<std::string>& definitions) {
  source.id = next_id_;
  source.is_kernels &= !options_.omits_accesses;
  Assembler code = room(Translation::kMostBytes);
  Translation block;
  translate(source, options_, code, block);
  free_ = code.here();
  for (const auto& [address, point] : block.points) points_.add(address, point);
  if (block.definition) {
    next_id_ += 1 + block.definition->side_exits.size();
    ByteWriter packed;
    pack(packed, *block.definition);
    definitions.push_back(packed.take());
    definitions.resize(definitions.size() + block.definition->side_exits.size());
  }
  Target& target = target_of(source.pc);
  if (std::exchange(target.end_pc, block.end_pc) == 0)
    blocks_by_page_[source.pc / kPageBytes].push_back(source.pc);
  target.outgoing.assign(block.links.begin(), block.links.end());
  return {source.pc, &target, block.entry, block.return_pc, target.incoming.size()};
}

// The new blocks are linked among themselves before any older code leads to them.
void CodeCache::link_in(std::span<const NewBlock> blocks) {
  for (const NewBlock& block : blocks) block.target->entry = block.entry;
  for (const NewBlock& block : blocks) {
    for (const Translation::Link& link : block.target->outgoing) add_link(link);
  }
  for (const NewBlock& block : blocks) {
    for (size_t k = 0; k < block.older_links; ++k) aim(block.target->incoming[k], block.entry);
    if (block.return_pc) add_to_lookup(*block.return_pc);
  }
}

uint64_t CodeCache::entry_for(uint64_t pc, bool is_indirect, const ProgramMemory& memory,
                              pid_t tid) {
  if (next_id_ + kBlocksAhead * (1 + Translation::kMostSideExits) >= kMaxBlockIds)
    throw Error("the recorder has no room for more of its code");
  boost::container::small_vector<NewBlock, kBlocksAhead> added;
  boost::container::small_vector<uint64_t, 4 * kBlocksAhead> wanted = {pc};
  std::vector<std::string> definitions;
  std::string buffer;
  for (size_t next = 0, most = kBlocksAhead; next < wanted.size() && added.size() < most; ++next) {
    BlockSource source{.pc = wanted[next], .code = {}, .hook = {}};
    if (target_of(source.pc).entry != 0 ||
        std::ranges::count(added, source.pc, &NewBlock::pc) != 0 ||
        !map_.fetch(memory, added.empty() ? tid : 0, source, buffer))
      continue;
    if (source.may_change) most = kChangingBlocksAhead;
    const NewBlock& block = added.emplace_back(add_block(source, definitions));
    const auto& links = block.target->outgoing;
    for (auto link = links.rbegin(); link != links.rend(); ++link) wanted.push_back(link->pc);
    if (block.return_pc) wanted.push_back(*block.return_pc);
  }
  if (!definitions.empty()) publish_(std::move(definitions));
  link_in({added.data(), added.size()});
  if (is_indirect) add_to_lookup(pc);
  return target_of(pc).entry;
}

void CodeCache::drop(uint64_t pc, Target& target) {
  if (std::exchange(target.entry, 0) == 0) return;
  for (const uint64_t field : target.incoming) aim(field, destination_of(pc, target));
  // The old block's links will not be kept up to date, so they lead to traps from now on.
  for (const Translation::Link& link : std::exchange(target.outgoing, {})) {
    Target& next = target_of(link.pc);
    next.incoming.erase(std::remove(next.incoming.begin(), next.incoming.end(), link.field),
                        next.incoming.end());
    const uint64_t entry = std::exchange(next.entry, 0);
    aim(link.field, destination_of(link.pc, next));
    next.entry = entry;
  }
}

void CodeCache::drop_block(uint64_t pc) { drop(pc, target_of(pc)); }

void CodeCache::forget(uint64_t start, uint64_t end, bool is_gone) {
  if (end <= start) return;
  map_.forget(start, end, is_gone);
  const uint64_t first = start - std::min<uint64_t>(start, BlockSource::kMostBytes);
  for (auto page = blocks_by_page_.lower_bound(first / kPageBytes);
       page != blocks_by_page_.end() && page->first * kPageBytes < end; ++page) {
    for (const uint64_t pc : page->second) {
      if (Target& target = target_of(pc); pc < end && target.end_pc > start) drop(pc, target);
    }
  }
}

}  // namespace footfall::native
