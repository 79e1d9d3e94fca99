#include "capture/native/supervisor/code_cache.h"

#include <algorithm>
#include <deque>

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
  options_.lookup_table = units_.emplace_back(arena_->take_code_unit());
  free_ = options_.lookup_table + kLookupTableBytes;
  Assembler code = room(kLookupEntryBytes);
  points_[code.here()] = {0, kLookupRegisters, Point::kLookupMiss};
  code.trap();
  free_ = code.here();
}

CodeCache::~CodeCache() {
  for (const uint64_t unit : units_) arena_->give_back_code_unit(unit);
}

Assembler CodeCache::room(size_t bytes) {
  if (free_ + bytes > units_.back() + Arena::kCodeUnitBytes)
    free_ = units_.emplace_back(arena_->take_code_unit());
  return {arena_->at<uint8_t>(free_), free_};
}

const Point* CodeCache::point_at(uint64_t address) const {
  const auto found = points_.find(address);
  return found != points_.end() ? &found->second : nullptr;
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
    points_[target.trap = code.here()] = {pc, 0, Point::kUntranslated};
    code.trap();
    free_ = code.here();
  }
  return target.trap;
}

void CodeCache::add_link(const Translation::Link& link) {
  Target& target = targets_[link.pc];
  target.incoming.push_back(link.field);
  aim(link.field, destination_of(link.pc, target));
}

void CodeCache::add_to_lookup(uint64_t pc) {
  if (std::exchange(targets_[pc].is_in_lookup, true)) return;
  const uint64_t origin = options_.lookup_table + kLookupTableBytes;
  const std::atomic_ref first(arena_->at<int32_t>(options_.lookup_table)[pc & UINT16_MAX]);
  Assembler code = room(kLookupEntryBytes);
  const uint64_t start = code.here();
  const uint64_t field = emit_lookup_entry(pc, origin + first.load(), code);
  free_ = code.here();
  add_link({field, pc});
  first.store(static_cast<int32_t>(start - origin), std::memory_order_release);
}

Translation CodeCache::add_block(BlockSource& source) {
  source.id = next_id_;
  source.is_kernels &= !options_.omits_accesses;
  Assembler code = room(Translation::kMostBytes);
  Translation block = translate(source, options_, code);
  free_ = code.here();
  next_id_ += block.definition ? 1 + block.definition->side_exits.size() : 0;
  points_.insert(block.points.begin(), block.points.end());
  return block;
}

uint64_t CodeCache::entry_for(uint64_t pc, bool is_indirect, const ProgramMemory& memory,
                              pid_t tid) {
  if (next_id_ + kBlocksAhead * (1 + Translation::kMostSideExits) >= kMaxBlockIds)
    throw Error("the recorder has no room for more of its code");
  std::vector<std::pair<uint64_t, Translation>> added;
  std::vector<std::string> definitions;
  std::string buffer;
  size_t most = kBlocksAhead;
  const auto is_new = [&](uint64_t address) {
    const auto found = targets_.find(address);
    return (found == targets_.end() || found->second.entry == 0) &&
           std::ranges::count(added, address, &std::pair<uint64_t, Translation>::first) == 0;
  };
  for (std::deque<uint64_t> wanted = {pc}; !wanted.empty() && added.size() < most;
       wanted.pop_front()) {
    BlockSource source{.pc = wanted.front(), .code = {}, .hook = {}};
    if (!is_new(source.pc) || !map_.fetch(memory, added.empty() ? tid : 0, source, buffer))
      continue;
    if (source.may_change) most = kChangingBlocksAhead;
    Translation& block = added.emplace_back(source.pc, add_block(source)).second;
    if (block.definition) {
      ByteWriter packed;
      pack(packed, *block.definition);
      definitions.push_back(packed.take());
      definitions.resize(definitions.size() + block.definition->side_exits.size());
    }
    for (auto link = block.links.rbegin(); link != block.links.rend(); ++link)
      wanted.push_back(link->pc);
    if (block.return_pc) wanted.push_back(*block.return_pc);
  }
  if (!definitions.empty()) publish_(std::move(definitions));

  // The new blocks are linked among themselves before any older code leads to them.
  std::vector<size_t> older_links;
  for (auto& [address, block] : added) {
    Target& target = targets_[address];
    older_links.push_back(target.incoming.size());
    target.entry = block.entry;
    target.end_pc = block.end_pc;
    target.outgoing = block.links;
  }
  for (const auto& [address, block] : added)
    std::ranges::for_each(block.links, std::bind_front(&CodeCache::add_link, this));
  for (size_t i = 0; i < added.size(); ++i) {
    const Target& target = targets_[added[i].first];
    for (size_t k = 0; k < older_links[i]; ++k) aim(target.incoming[k], target.entry);
    if (const std::optional<uint64_t> next = added[i].second.return_pc) add_to_lookup(*next);
  }
  if (is_indirect) add_to_lookup(pc);
  return targets_[pc].entry;
}

void CodeCache::drop(uint64_t pc, Target& target) {
  if (std::exchange(target.entry, 0) == 0) return;
  for (const uint64_t field : target.incoming) aim(field, destination_of(pc, target));
  // The old block's links will not be kept up to date, so they lead to traps from now on.
  for (const Translation::Link& link : std::exchange(target.outgoing, {})) {
    Target& next = targets_[link.pc];
    std::erase(next.incoming, link.field);
    const uint64_t entry = std::exchange(next.entry, 0);
    aim(link.field, destination_of(link.pc, next));
    next.entry = entry;
  }
}

void CodeCache::drop_block(uint64_t pc) { drop(pc, targets_[pc]); }

void CodeCache::forget(uint64_t start, uint64_t end, bool is_gone) {
  if (end <= start) return;
  map_.forget(start, end, is_gone);
  for (auto found =
           targets_.lower_bound(start - std::min<uint64_t>(start, BlockSource::kMostBytes));
       found != targets_.end() && found->first < end; ++found) {
    if (found->second.end_pc > start) drop(found->first, found->second);
  }
}

}  // namespace footfall::native
