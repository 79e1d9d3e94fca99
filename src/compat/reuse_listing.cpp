#include "compat/reuse_listing.h"

#include <algorithm>
#include <queue>
#include <utility>

#include "base/digits.h"

namespace footfall {

namespace {

// In a sorted run on disk, this precedes the text of one address's distances.
struct GroupHeader {
  uint64_t address;
  uint64_t text_bytes;
};

constexpr size_t kMaxDistanceBytes = 12;  // with its ", "

void begin_line(OutputFile& file, uint64_t address) {
  file.advance_to(put_text(put_hex(put_text(file.room(24 + kDigitSlack), "0x"), address), ": ["));
}

}  // namespace

class ReuseListing::RunReader {
 public:
  RunReader(const ScratchFile& file, uint64_t start, uint64_t end, size_t buffer_bytes)
      : file_(&file), offset_(start), end_(end), buffer_(buffer_bytes) {}

  // Returns false at the end of the sorted run.
  bool next_group() {
    if (rest_.empty() && offset_ == end_) return false;
    char* out = reinterpret_cast<char*>(&header_);
    take(sizeof header_, [&](std::string_view bytes) { out = put_text(out, bytes); });
    return true;
  }

  uint64_t address() const { return header_.address; }
  void copy_text(OutputFile& out) {
    take(header_.text_bytes, [&](std::string_view bytes) { out.write(bytes); });
  }

 private:
  template <class Use>
  void take(uint64_t count, Use use) {
    while (count > 0) {
      if (rest_.empty()) {
        rest_ = {buffer_.data(),
                 static_cast<size_t>(std::min<uint64_t>(buffer_.size(), end_ - offset_))};
        file_->read(offset_, buffer_.data(), rest_.size());
        offset_ += rest_.size();
      }
      const std::string_view part = rest_.substr(0, count);
      use(part);
      rest_.remove_prefix(part.size());
      count -= part.size();
    }
  }

  const ScratchFile* file_;
  uint64_t offset_;
  uint64_t end_;
  std::vector<char> buffer_;
  std::string_view rest_;
  GroupHeader header_{};
};

void ReuseListing::accept(std::span<const uint64_t> addresses,
                          std::span<const uint32_t> distances) {
  numbers_.reserve_more(addresses.size());
  for (size_t i = 0; i < addresses.size(); ++i) {
    if (i + kPrefetchDistance < addresses.size())
      numbers_.prefetch(addresses[i + kPrefetchDistance]);
    auto& slot = numbers_.slot(addresses[i]);
    if (slot.value == 0) {
      groups_.push_back({addresses[i], 0, static_cast<uint32_t>(groups_.size())});
      slot.value = groups_.size();
    }
    held_.push_back({slot.value - 1, distances[i]});
  }
  // A group takes the memory of several reuses.
  if (held_.size() + 4 * groups_.size() >= most_held_) spill();
}

template <class Use>
void ReuseListing::drain(Use use) {
  for (const Held& held : held_) ++groups_[held.group].reuses;
  std::ranges::sort(groups_, {}, &Group::address);
  std::vector<uint32_t> places(groups_.size());
  uint32_t start = 0;
  for (const Group& group : groups_)
    places[group.number] = std::exchange(start, start + group.reuses);
  sorted_.resize(held_.size());
  for (const Held& held : held_) sorted_[places[held.group]++] = held.distance;

  // The text is formatted in pieces, since one address may have all the reuses.
  constexpr size_t kPieceReuses = 4096;
  std::vector<char> text(kPieceReuses * kMaxDistanceBytes + kDigitSlack);
  const uint32_t* distance = sorted_.data();
  for (const Group& group : groups_) {
    for (size_t left = group.reuses; left > 0;) {
      char* out = text.data();
      for (const size_t stop = left - std::min(left, kPieceReuses); left > stop; --left) {
        out = put_text(put_decimal(out, *distance++), ", ");
      }
      use(group.address, std::string_view(text.data(), out - text.data() - 2));
    }
  }
  numbers_.clear();
  groups_.clear();
  held_.clear();
}

void ReuseListing::spill() {
  constexpr size_t kWriteBytes = 1 << 20;
  ScratchFile& scratch = scratch_ ? *scratch_ : scratch_.emplace();
  std::string buffer;
  drain([&](uint64_t address, std::string_view text) {
    const GroupHeader header{address, text.size()};
    buffer.append(reinterpret_cast<const char*>(&header), sizeof header).append(text);
    if (buffer.size() < kWriteBytes) return;
    scratch.append(buffer);
    buffer.clear();
  });
  scratch.append(buffer);
  run_ends_.push_back(scratch.size());
}

template <class Use>
void ReuseListing::merge(const ScratchFile& scratch, Use use) {
  const size_t buffer_bytes = std::clamp<size_t>((32 << 20) / run_ends_.size(), 1 << 10, 256 << 10);
  std::vector<RunReader> runs;
  runs.reserve(run_ends_.size());
  // Ties go to the earlier run, which keeps each address's distances in trace order.
  using HeapEntry = std::pair<uint64_t, size_t>;
  std::priority_queue<HeapEntry, std::vector<HeapEntry>, std::greater<>> heap;
  for (size_t i = 0; i < run_ends_.size(); ++i) {
    runs.emplace_back(scratch, i == 0 ? 0 : run_ends_[i - 1], run_ends_[i], buffer_bytes);
    if (runs[i].next_group()) heap.emplace(runs[i].address(), i);
  }
  while (!heap.empty()) {
    const size_t i = heap.top().second;
    heap.pop();
    use(runs[i]);
    if (runs[i].next_group()) heap.emplace(runs[i].address(), i);
  }
}

uint64_t ReuseListing::write(OutputFile& file) {
  uint64_t lines = 0;
  uint64_t last = 0;
  const auto begin_piece = [&](uint64_t address) {
    if (lines > 0) file.write(address == last ? ", " : "]\n");
    if (lines > 0 && address == last) return;
    begin_line(file, address);
    last = address;
    ++lines;
  };
  if (scratch_) {
    spill();
    merge(*scratch_, [&](RunReader& run) {
      begin_piece(run.address());
      run.copy_text(file);
    });
  } else {
    drain([&](uint64_t address, std::string_view text) {
      begin_piece(address);
      file.write(text);
    });
  }
  if (lines > 0) file.write("]\n");
  return lines;
}

void write_histogram(const DistanceCounts& counts, std::string_view last_name, uint64_t last_count,
                     OutputFile& file) {
  file.write("distance,count\n");
  for (size_t distance = 0; distance < counts.by_distance.size(); ++distance) {
    if (counts.by_distance[distance] == 0) continue;
    char* const out =
        put_text(put_decimal(file.room(2 * kMaxDecimalDigits + kDigitSlack), distance), ",");
    file.advance_to(put_text(put_decimal(out, counts.by_distance[distance]), "\n"));
  }
  file.write(std::string(last_name) + "," + std::to_string(last_count) + "\n");
}

}  // namespace footfall
