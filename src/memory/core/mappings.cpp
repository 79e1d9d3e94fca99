#include "memory/core/mappings.h"

#include <algorithm>

namespace footfall {

namespace {

// A recording holds Linux's numbers, whichever system reads it.
constexpr uint64_t kAdviceDontNeed = 4;
constexpr uint64_t kAdviceRemove = 9;
constexpr uint64_t kAdviceHugePage = 14;
constexpr uint64_t kAdviceNoHugePage = 15;
constexpr uint64_t kSmallPageBytes = 4096;

// The end of the heap moves by bytes, but the kernel maps whole pages.
uint64_t next_page_boundary(uint64_t address) {
  return (address + std::min(kSmallPageBytes - 1, ~address)) / kSmallPageBytes * kSmallPageBytes;
}

uint64_t with_identity(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

}  // namespace

Mappings::Kind Mappings::kind_of(const Event& event, uint32_t pid) {
  const auto& [address, bytes, offset, flags] = event.values;
  if ((flags & kMapExtended) != 0) return at(address - 1).kind;
  if ((flags & kMapMoved) != 0) {
    Kind moved = last_unmapped_.kind;
    if (moved.shared_origin != 0) moved.shared_origin += last_unmapped_.start - address;
    return moved;
  }
  const bool is_anonymous = event.text.empty() || event.text == "/dev/zero";
  Kind kind{(flags & (kMapShared | kMapForStack)) == 0 && is_anonymous, Advice::kNone,
            static_cast<uint8_t>(flags >> kMapPageSizeShift & 63)};
  has_asked_for_huge_pages_ |= kind.page_shift != 0;
  if ((flags & kMapShared) == 0) return kind;
  has_shared_memory_ = true;
  uint64_t identity = with_identity(1, flags >> kMapInodeShift);
  for (const char letter : event.text) identity = with_identity(identity, letter & 0xff);
  if (is_anonymous) identity = with_identity(with_identity(identity, pid), ++anonymous_shared_);
  kind.shared_origin = (identity | 1) * kSmallPageBytes + offset - address;
  return kind;
}

std::vector<PageChange> Mappings::follow(const Event& event, uint32_t pid) {
  if (event.kind == EventKind::kGap) {
    has_gap_ = true;
    return {{{0, event.values[1]}, PageChange::Kind::kUnknown}};
  }
  const uint64_t address = event.values[0];
  const AddressRange range{next_page_boundary(address),
                           next_page_boundary(address + std::min(event.values[1], ~address))};
  if (range.start == range.end) return {};
  if (event.kind == EventKind::kUnmap) {
    last_unmapped_ = {range, at(range.start).kind};
    remove(range);
    return {{range, PageChange::Kind::kUnmapped, last_unmapped_.kind.is_private_anonymous}};
  }
  if (event.kind == EventKind::kMap) {
    const Kind kind = kind_of(event, pid);
    std::vector<PageChange> changes;
    for (const Area& replaced : remove(range))
      changes.push_back(
          {replaced, PageChange::Kind::kDiscarded, replaced.kind.is_private_anonymous});
    insert({range, kind});
    if ((event.values[3] & kMapMoved) != 0)
      changes.push_back({range, PageChange::Kind::kMovedHere});
    else if (has_gap_)
      changes.push_back({range, PageChange::Kind::kDiscarded});
    return changes;
  }
  const uint64_t advice = event.values[2];
  if (advice == kAdviceDontNeed || advice == kAdviceRemove)
    return {{range, PageChange::Kind::kDiscarded, at(range.start).kind.is_private_anonymous}};
  if (advice != kAdviceHugePage && advice != kAdviceNoHugePage) return {};
  has_asked_for_huge_pages_ |= advice == kAdviceHugePage;
  for (Area area : remove(range)) {
    area.kind.advice = advice == kAdviceHugePage ? Advice::kHugePages : Advice::kNoHugePages;
    insert(area);
  }
  return {};
}

Mappings::Area Mappings::at(uint64_t address) const {
  const auto next = by_end_.upper_bound(address);
  if (next != by_end_.end() && next->second.start <= address) return next->second;
  return {{next == by_end_.begin() ? 0 : std::prev(next)->first,
           next == by_end_.end() ? UINT64_MAX : next->second.start},
          {}};
}

// Returns the parts that it took out.
std::vector<Mappings::Area> Mappings::remove(const AddressRange& range) {
  std::vector<Area> removed;
  auto next = by_end_.upper_bound(range.start);
  while (next != by_end_.end() && next->second.start < range.end) {
    const Area old = next->second;
    removed.push_back({{std::max(old.start, range.start), std::min(old.end, range.end)}, old.kind});
    if (old.start < range.start) by_end_[range.start] = {{old.start, range.start}, old.kind};
    if (old.end > range.end) {
      next->second.start = range.end;
    } else {
      next = by_end_.erase(next);
    }
  }
  return removed;
}

// Nothing may be mapped there.
void Mappings::insert(Area area) {
  if (const auto before = by_end_.find(area.start);
      before != by_end_.end() && before->second.kind == area.kind) {
    area.start = before->second.start;
    by_end_.erase(before);
  }
  const auto after = by_end_.upper_bound(area.end);
  if (after != by_end_.end() && after->second.start == area.end &&
      after->second.kind == area.kind) {
    after->second.start = area.start;
  } else {
    by_end_.emplace_hint(after, area.end, area);
  }
}

}  // namespace footfall
