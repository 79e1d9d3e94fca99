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

constexpr size_t kMostLaneBytes = 3'000'000;
constexpr size_t kMostDetailedMarks = 20'000;
constexpr uint32_t kMostCallDepth = 64;

std::string in_base64(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string out;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    uint32_t bits = 0;
    for (size_t i = at; i < at + 3; ++i)
      bits = bits << 8 | (i < bytes.size() ? static_cast<uint8_t>(bytes[i]) : 0);
    for (size_t i = 0; i < 4; ++i)
      out += at + i <= bytes.size() ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return out;
}

std::string deflated(const std::string& bytes) {
  uLongf size = compressBound(bytes.size());
  std::string out(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(out.data()), &size,
                reinterpret_cast<const Bytef*>(bytes.data()), bytes.size(), 4) != Z_OK)
    throw std::bad_alloc();
  out.resize(size);
  return out;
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
      lanes_.push_back({thread_label(timeline, thread)});
    }
    for (const Slice& slice : timeline.slices)
      add(slice,
          slice.owner != kNoRow && slice.kind <= Slice::Kind::kGap ? lane_of_cpu[slice.owner] : 0);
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
      if (plain.size() > 8 * kMostLaneBytes && !is_last) continue;
      const std::string packed = in_base64(deflated(plain));
      if (packed.size() <= kMostLaneBytes || is_last)
        return {{"packed", packed},
                {"span_ns", timeline_.last_ns - timeline_.first_ns},
                {"least_ns", least},
                {"left_out", left_out + too_deep_}};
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
  enum Look : uint8_t { kNamed, kRunning, kRunnable, kBlocked, kKernel, kMark, kUnknown, kIdle };

  struct Piece {
    uint64_t start;
    uint64_t length;
    uint32_t label;
  };

  struct Lane {
    std::string title;
    std::map<uint32_t, std::vector<Piece>> rows{};
  };

  struct Label {
    Look look;
    uint32_t from;  // the waker's lane, or 0
    std::string text;
  };

  template <class Text>
  void put(const Slice& slice, uint32_t lane, uint32_t row, Look look, uint64_t key, Text text,
           uint32_t from = 0) {
    if (lane == kNoRow) return;
    const auto [found, added] =
        numbers_[static_cast<size_t>(slice.kind)][look].try_emplace(key, labels_.size());
    if (added) labels_.push_back({look, from, printable(std::string(text()).substr(0, 500))});
    lanes_[lane].rows[row].push_back({static_cast<uint64_t>(slice.start_ns - timeline_.first_ns),
                                      slice.length_ns, found->second});
  }

  template <class Text>
  void put_nested(const Slice& slice, uint32_t lane, Row first, Text text) {
    if (slice.more < kMostCallDepth)
      return put(slice, lane, first + slice.more, kNamed, slice.what, text);
    ++too_deep_;
  }

  void add(const Slice& slice, uint32_t cpus_lane) {
    const std::vector<std::string>& texts = timeline_.texts;
    const uint32_t lane = slice.kind > Slice::Kind::kGap ? lane_of_thread_[slice.owner] : cpus_lane;
    const uint64_t both = uint64_t{slice.more} << 32 | slice.what;
    const auto own_text = [&] { return texts[slice.what]; };
    switch (slice.kind) {
      case Slice::Kind::kOnCore:
        if (slice.what == kNoRow)
          return put(slice, lane, kMainRow, kIdle, 0, [] { return "idle"; });
        put(slice, lane, kMainRow, kNamed, slice.what,
            [&] { return thread_label(timeline_, slice.what); });
        return put(slice, lane_of_thread_[slice.what], kMainRow, kRunning, slice.owner,
                   [&] { return "on " + cpu_label(timeline_, slice.owner); });
      case Slice::Kind::kInterrupt:
      case Slice::Kind::kSystemCall:
        return put(slice, lane, kKernelRow, kKernel, slice.what, own_text);
      case Slice::Kind::kGap:
        return put(slice, lane, kMainRow, kUnknown, 0, [] { return "unknown: events were lost"; });
      case Slice::Kind::kRunnable: {
        const uint32_t from = slice.more != kNoRow && lane_of_thread_[slice.more] != kNoRow
                                  ? lane_of_thread_[slice.more]
                                  : 0;
        return put(
            slice, lane, kMainRow, kRunnable, both,
            [&] { return "runnable" + (slice.what != 0 ? ", woken by " + own_text() : ""); }, from);
      }
      case Slice::Kind::kBlocked:
        return put(slice, lane, kMainRow, kBlocked, 0, [] { return "blocked"; });
      case Slice::Kind::kCall:
        return put_nested(slice, lane, kFirstCallRow,
                          [&] { return timeline_.functions[slice.what].function.name; });
      case Slice::Kind::kRegion:
        return put_nested(slice, lane, kFirstRegionRow, [&] {
          return timeline_.regions[slice.what].function.name + " (region)";
        });
      case Slice::Kind::kSampled:
        return put_nested(slice, lane, kFirstSampledRow, [&] { return own_text() + " (sampled)"; });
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
