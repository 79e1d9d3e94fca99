// Packs a timeline's slices for the HTML page. web/src/lanes.ts unpacks them.
#include <zlib.h>

#include <algorithm>
#include <unordered_map>

#include "base/bytes.h"
#include "base/text.h"
#include "output/json_tree.h"
#include "timeline/labels.h"
#include "timeline/page_lanes.h"

namespace footfall {

namespace {

constexpr size_t kMostLaneBytes = 2'250'000;  // which are 3 MB in base64
constexpr size_t kMostLabelBytes = 2000;
constexpr size_t kMostDetailedMarks = 20'000;
constexpr uint32_t kMostCallDepth = 64;

Json::binary_t::container_type deflated(const std::string& bytes) {
  uLongf size = compressBound(bytes.size());
  Json::binary_t::container_type out(size);
  if (compress2(out.data(), &size, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size(), 4) !=
      Z_OK)
    throw std::bad_alloc();
  out.resize(size);
  return out;
}

// For each slice in which a thread waits, the row of the thread that woke it, or else kNoRow. Only
// a runnable slice names that row, so a blocked one takes it from the slice that follows it.
std::vector<uint32_t> waking_threads(const TimelineReport& timeline) {
  std::vector<uint32_t> wakers(timeline.slices.size(), kNoRow);
  std::vector<std::pair<int64_t, size_t>> last_blocked(timeline.threads.size(), {INT64_MIN, 0});
  for (size_t i = 0; i < wakers.size(); ++i) {
    const Slice& slice = timeline.slices[i];
    if (slice.kind == Slice::Kind::kBlocked)
      last_blocked[slice.owner] = {slice.start_ns + static_cast<int64_t>(slice.length_ns), i};
    if (slice.kind != Slice::Kind::kRunnable) continue;
    wakers[i] = slice.more;
    if (const auto [end, blocked] = last_blocked[slice.owner]; end == slice.start_ns)
      wakers[blocked] = slice.more;
  }
  return wakers;
}

class LanePacker {
 public:
  explicit LanePacker(const TimelineReport& timeline)
      : timeline_(timeline), lane_of_thread_(timeline.threads.size(), kNoRow) {
    lanes_.push_back({"Lost user events"});
    std::vector<uint32_t> lane_of_cpu(timeline.cpus.size());
    for (const uint32_t cpu : cpus_in_order(timeline)) {
      lane_of_cpu[cpu] = lanes_.size();
      lanes_.push_back({cpu_label(timeline, cpu)});
    }
    for (const uint32_t thread : threads_in_order(timeline)) {
      lane_of_thread_[thread] = lanes_.size();
      lanes_.push_back({thread_label(timeline, thread), timeline.threads[thread].tid});
    }
    const std::vector<uint32_t> wakers = waking_threads(timeline);
    for (size_t i = 0; const Slice& slice : timeline.slices)
      add(slice,
          slice.owner != kNoRow && slice.kind <= Slice::Kind::kGap ? lane_of_cpu[slice.owner] : 0,
          wakers[i++]);
    for (Lane& lane : lanes_) {
      for (auto& [number, pieces] : lane.rows) std::ranges::stable_sort(pieces, {}, &Piece::start);
    }
  }

  // Drops the shortest pieces, with a doubling threshold, until the result fits kMostLaneBytes.
  Json pack() const {
    for (uint64_t least = 0;; least = std::max<uint64_t>(2 * least, 256)) {
      uint64_t left_out = 0;
      const std::string plain = serialise(least, left_out);
      const bool is_last = least > static_cast<uint64_t>(timeline_.last_ns - timeline_.first_ns);
      if (plain.size() > 10 * kMostLaneBytes && !is_last) continue;
      auto packed = deflated(plain);
      if (packed.size() <= kMostLaneBytes || is_last)
        return {{"packed", Json::binary(std::move(packed))},
                {"span_ns", timeline_.last_ns - timeline_.first_ns},
                {"least_ns", least},
                {"left_out", left_out},
                {"too_deep", too_deep_},
                {"marks_without_fields", marks_ - std::min(marks_, kMostDetailedMarks)}};
    }
  }

 private:
  enum Row : uint32_t {
    kMainRow,
    kKernelRow,
    kMarkRow,
    kFirstRegionRow,
    kFirstCallRow = kFirstRegionRow + kMostCallDepth,
    kFirstSampledRow = kFirstCallRow + kMostCallDepth
  };
  // The order must match LOOKS in web/src/lanes.ts.
  enum Look : uint8_t {
    kThread,
    kCall,
    kSampled,
    kRegion,
    kRunning,
    kRunnable,
    kBlocked,
    kKernel,
    kMark,
    kUnknown,
    kIdle
  };

  struct Piece {
    uint64_t start;
    uint64_t length;
    uint32_t label;
  };

  struct Lane {
    std::string title;
    std::optional<uint32_t> tid{};
    std::map<uint32_t, std::vector<Piece>> rows{};
  };

  struct Label {
    Look look;
    uint32_t from;  // the waker's lane, or 0
    std::string text;
  };

  static std::string clipped_label(std::string_view text) {
    return printable(text.substr(0, kMostLabelBytes)) +
           (text.size() > kMostLabelBytes ? "[cut]" : "");
  }

  // Puts a slice in which its thread was blocked or runnable. `waker` is a row of the threads.
  void put_wait(const Slice& slice, uint32_t lane, uint32_t waker) {
    const bool is_blocked = slice.kind == Slice::Kind::kBlocked;
    const uint32_t system_call = is_blocked ? slice.what : 0;
    const uint32_t waker_text = is_blocked ? slice.more : slice.what;
    const auto text = [&] {
      std::string words = is_blocked ? "blocked" : "runnable";
      if (system_call != 0) words += " in " + timeline_.texts[system_call];
      if (waker == kNoRow && waker_text == 0) return words;
      return words + ", woken by " +
             (waker != kNoRow ? thread_label(timeline_, waker) : timeline_.texts[waker_text]);
    };
    const uint64_t key =
        uint64_t{system_call} << 33 | (waker != kNoRow ? uint64_t{1} << 32 | waker : waker_text);
    const bool has_arrow = !is_blocked && waker != kNoRow && lane_of_thread_[waker] != kNoRow;
    put(slice, lane, kMainRow, is_blocked ? kBlocked : kRunnable, key, text,
        has_arrow ? lane_of_thread_[waker] : 0);
  }

  template <class Text>
  void put(const Slice& slice, uint32_t lane, uint32_t row, Look look, uint64_t key, Text text,
           uint32_t from = 0) {
    if (lane == kNoRow) return;
    const auto [found, added] =
        numbers_[static_cast<size_t>(slice.kind)][look].try_emplace(key, labels_.size());
    if (added) labels_.push_back({look, from, clipped_label(text())});
    lanes_[lane].rows[row].push_back({static_cast<uint64_t>(slice.start_ns - timeline_.first_ns),
                                      slice.length_ns, found->second});
  }

  template <class Text>
  void put_nested(const Slice& slice, uint32_t lane, Row first, Look look, Text text) {
    if (slice.more < kMostCallDepth)
      return put(slice, lane, first + slice.more, look, slice.what, text);
    ++too_deep_;
  }

  void add(const Slice& slice, uint32_t cpus_lane, uint32_t waker) {
    const std::vector<std::string>& texts = timeline_.texts;
    const uint32_t lane = slice.kind > Slice::Kind::kGap ? lane_of_thread_[slice.owner] : cpus_lane;
    const uint64_t both = uint64_t{slice.more} << 32 | slice.what;
    const auto own_text = [&] { return texts[slice.what]; };
    switch (slice.kind) {
      case Slice::Kind::kOnCore:
        if (slice.what == kNoRow)
          return put(slice, lane, kMainRow, kIdle, 0, [] { return "idle"; });
        put(slice, lane, kMainRow, kThread, slice.what,
            [&] { return thread_label(timeline_, slice.what); });
        return put(slice, lane_of_thread_[slice.what], kMainRow, kRunning, slice.owner,
                   [&] { return "running on " + cpu_label(timeline_, slice.owner); });
      case Slice::Kind::kInterrupt:
      case Slice::Kind::kSystemCall:
        return put(slice, lane, kKernelRow, kKernel, slice.what, own_text);
      case Slice::Kind::kGap:
        return put(slice, lane, kMainRow, kUnknown, 0, [] { return "unknown: events were lost"; });
      case Slice::Kind::kRunnable:
      case Slice::Kind::kBlocked:
        return put_wait(slice, lane, waker);
      case Slice::Kind::kCall:
        return put_nested(slice, lane, kFirstCallRow, kCall,
                          [&] { return timeline_.functions[slice.what].function.name; });
      case Slice::Kind::kRegion:
        return put_nested(slice, lane, kFirstRegionRow, kRegion,
                          [&] { return timeline_.regions[slice.what].function.name; });
      case Slice::Kind::kSampled:
        return put_nested(slice, lane, kFirstSampledRow, kSampled, own_text);
      case Slice::Kind::kMark: {
        const bool has_fields = ++marks_ <= kMostDetailedMarks;
        return put(slice, lane, kMarkRow, kMark, has_fields ? both : slice.what,
                   [&] { return own_text() + (has_fields ? " " + texts[slice.more] : ""); });
      }
    }
  }

  // Serialises each lane and its rows. A label's definition follows its first use.
  std::string serialise(uint64_t least, uint64_t& left_out) const {
    ByteWriter out;
    std::vector<uint32_t> numbers(labels_.size(), kNoRow);
    uint32_t used = 0;
    for (const Lane& lane : lanes_) {
      std::vector<std::vector<const Piece*>> rows;
      for (const auto& [number, pieces] : lane.rows) {
        rows.emplace_back();
        for (const Piece& piece : pieces) {
          const uint64_t last = rows.back().empty() ? 0 : rows.back().back()->start;
          const bool is_kept =
              number == kMarkRow ? piece.start - last >= least : piece.length >= least;
          is_kept ? rows.back().push_back(&piece) : void(++left_out);
        }
        if (rows.back().empty()) rows.pop_back();
      }
      out.text(rows.empty() ? "" : printable(lane.title));
      out.varint(rows.empty() || !lane.tid ? 0 : uint64_t{*lane.tid} + 1);
      out.varint(rows.size());
      for (const std::vector<const Piece*>& row : rows) {
        out.varint(row.size());
        uint64_t end = 0;
        for (const Piece* piece : row) {
          out.varint(piece->start - std::min(piece->start, end));
          end = std::max(piece->start, end) + piece->length;
        }
        for (const Piece* piece : row) out.varint(piece->length);
        for (const Piece* piece : row) {
          const bool is_new = numbers[piece->label] == kNoRow;
          out.varint(is_new ? numbers[piece->label] = used++ : numbers[piece->label]);
          if (!is_new) continue;
          out.varint(labels_[piece->label].look);
          out.varint(labels_[piece->label].from);
          out.text(labels_[piece->label].text);
        }
      }
    }
    return out.take();
  }

  const TimelineReport& timeline_;
  std::vector<uint32_t> lane_of_thread_;
  std::vector<Lane> lanes_;
  std::vector<Label> labels_;
  // Indices into labels_, by slice kind, look and key.
  std::array<std::array<std::unordered_map<uint64_t, uint32_t>, kIdle + 1>,
             static_cast<size_t>(Slice::Kind::kSampled) + 1>
      numbers_;
  size_t marks_ = 0;
  uint64_t too_deep_ = 0;
};

}  // namespace

Json lanes_json(const TimelineReport& timeline) { return LanePacker(timeline).pack(); }

}  // namespace footfall
