#include "formats/pt/stream.h"

#include <algorithm>

#include "formats/pt/packets.h"

namespace footfall::pt {

namespace {

constexpr size_t kMostStoredInMemory = 64 << 20;
constexpr size_t kLeastPieceBytes = 32 << 10;
constexpr size_t kMostPaddingBytes = 7;

}  // namespace

PieceStore::Place PieceStore::keep(std::string_view bytes) {
  const Place place{memory_.size() + (disk_ ? disk_->size() : 0), bytes.size()};
  if (!disk_ && memory_.size() + bytes.size() > kMostStoredInMemory) disk_.emplace();
  disk_ ? disk_->append(bytes) : void(memory_.append(bytes));
  return place;
}

std::string PieceStore::fetch(Place place) const {
  if (!disk_ || place.at < memory_.size()) return memory_.substr(place.at, place.bytes);
  std::string bytes(place.bytes, '\0');
  disk_->read(place.at - memory_.size(), bytes.data(), bytes.size());
  return bytes;
}

void Stream::go_to(uint64_t offset) {
  const uint64_t end = open_offset_ + open_.size();
  const size_t padding = open_.size() - (open_.find_last_not_of('\0') + 1);
  if (offset <= end && end - offset <= std::min(padding, kMostPaddingBytes))
    return open_.resize(open_.size() - (end - offset));
  // Some writers give no offsets.
  if (offset == 0) return;
  if (is_synced_) gaps.insert(end);
  close_run();
  open_offset_ = offset;
}

void Stream::append(std::string_view bytes) {
  for (; !bytes.empty(); bytes.remove_prefix(std::min(bytes.size(), kLeastPieceBytes))) {
    open_ += bytes.substr(0, kLeastPieceBytes);
    // Cut at a PSB only once all the packets up to its PSBEND have arrived.
    while (open_.size() > 2 * kMostSyncBytes) {
      const size_t limit = open_.size() - kMostSyncBytes - kMostPaddingBytes;
      const size_t sync = find_sync(open_, is_synced_ ? std::max(searched_, kLeastPieceBytes) : 0);
      if (sync > limit) {
        is_synced_ ? void(searched_ = limit) : drop_unsynced(limit);
        break;
      }
      is_synced_ ? cut(sync, kMostSyncBytes) : drop_unsynced(sync);
      is_synced_ = true;
    }
  }
}

void Stream::append_snapshot(std::string_view bytes) {
  constexpr size_t kSignatureBytes = 40;  // a PSB, its time and more
  const size_t last = open_.rfind(kSyncPattern);
  const size_t again =
      last != open_.npos && sync_state_of(std::string_view(open_).substr(last)).ticks
          ? bytes.find(std::string_view(open_).substr(last, kSignatureBytes))
          : bytes.npos;
  if (again != bytes.npos) {
    open_.resize(last);
    searched_ = 0;
    return append(bytes.substr(again));
  }
  if (last != open_.npos) gaps.insert(open_offset_ + open_.size());
  close_run();
  append(bytes);
}

void Stream::cut(size_t bytes, size_t ahead) {
  const uint64_t before = pieces_.empty() ? 0 : pieces_.back().ticks;
  const uint64_t ticks =
      std::max(unwrapped_ticks(sync_state_of(open_).ticks.value_or(0), before), before);
  pieces_.push_back(
      {open_offset_, bytes, store_->keep(std::string_view(open_).substr(0, bytes + ahead)), ticks});
  open_.erase(0, bytes);
  open_offset_ += bytes;
  searched_ = 0;
}

void Stream::drop_unsynced(size_t bytes) {
  if (unsynced_bytes_ > 0 || open_.find_first_not_of('\0') < bytes) unsynced_bytes_ += bytes;
  open_.erase(0, bytes);
  open_offset_ += bytes;
}

void Stream::close_run() {
  if (!is_synced_) drop_unsynced(std::min(find_sync(open_), open_.size()));
  if (!open_.empty()) cut(open_.size(), 0);
  is_synced_ = false;
}

std::vector<Segment> Stream::segments_of(const Piece& piece, std::string_view bytes) const {
  std::vector<Segment> segments;
  for (size_t start = 0; start < piece.bytes;) {
    const size_t end = std::min(find_sync(bytes, start + kSyncPattern.size()), piece.bytes);
    Segment segment{piece.offset + start, bytes.substr(start, end - start),
                    bytes.substr(end, kMostSyncBytes)};
    if (const auto gap = gaps.upper_bound(segment.offset);
        gap != gaps.end() && *gap <= piece.offset + end)
      segment = {segment.offset, segment.bytes.substr(0, *gap - segment.offset), {}, true};
    segments.push_back(segment);
    start = end;
  }
  return segments;
}

}  // namespace footfall::pt
