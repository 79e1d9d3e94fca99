#include "formats/tracedat/reader.h"

#include <fmt/format.h>

#include <deque>
#include <queue>
#include <utility>

#include "base/scratch_file.h"
#include "base/text.h"
#include "formats/tracedat/layout.h"
#include "formats/tracedat/page.h"

namespace footfall::tracedat {

namespace {

using Kind = TimelineEvent::Kind;

// One CPU's events, and the gaps between them.
class Ring {
 public:
  Ring(const Input& input, Layout& layout, const Buffer& buffer, Buffer::Cpu cpu,
       TimelineSink& sink, Losses& losses)
      : input_(input),
        layout_(layout),
        buffer_(buffer),
        cpu_(cpu),
        sink_(sink),
        losses_(losses),
        offset_(cpu.offset) {}

  // Of what deliver() will give.
  int64_t time() const { return time_; }

  // False at its end.
  bool advance() {
    if (has_ended_) return false;
    if (!std::exchange(is_waiting_, false)) {
      try {
        has_ended_ = !find_event();
      } catch (const BadData& error) {
        losses_.add("damaged-record",
                    fmt::format("{}: the events of CPU {} are unread from offset {} on: {}",
                                input_.name(), cpu_.number, offset_, error.what()));
        has_ended_ = has_lost_ = true;
      }
      // A gap starts at the event before it.
      is_waiting_ = std::exchange(has_lost_, false);
      if (has_ended_ || is_waiting_) return is_waiting_;
    }
    const auto ticks = static_cast<__uint128_t>(page_.ticks());
    const auto time = static_cast<int64_t>(
        (layout_.tick_factor == 0 ? ticks : ticks * layout_.tick_factor >> layout_.tick_shift) &
        INT64_MAX / 2);
    if (time < time_)
      losses_.add(
          "bad-timestamp",
          input_.name() + ": an event is older than the one before it, and is moved up to that");
    time_ = std::max(time_, time);
    return true;
  }

  void deliver(uint32_t host) {
    TimelineEvent event{is_waiting_ ? Kind::kGapStart : Kind::kGapEnd, false, host, cpu_.number,
                        time_};
    if (std::exchange(is_in_gap_, is_waiting_) != is_waiting_) sink_.add(event);
    if (is_waiting_) return;
    try {
      layout_.tracepoints.decode(page_.payload(), layout_.kernel_release, event);
    } catch (const BadData& error) {
      return losses_.add("damaged-record", input_.name() + ": " + error.what());
    }
    sink_.add(event);
  }

 private:
  perf::Fields fields_of(std::string_view bytes) const {
    return {bytes, layout_.tracepoints.is_swapped};
  }

  bool read_pages() {
    if (buffer_.is_compressed) {
      if (offset_ == cpu_.offset) {
        chunks_ = fields_of(input_.read_at(offset_, 4)).u32();
        offset_ += 4;
      }
      if (chunks_-- == 0) return false;
      pages_ = read_compressed(input_, layout_, offset_);
    } else {
      const uint64_t wanted =
          std::min<uint64_t>(cpu_.bytes - (offset_ - cpu_.offset), buffer_.page_bytes);
      if (wanted == 0) return false;
      pages_ = input_.read_at(offset_, wanted);
      if (pages_.size() < wanted) throw BadData("the file ends");
      offset_ += wanted;
    }
    next_page_ = 0;
    return true;
  }

  bool turn_page() {
    if (next_page_ >= pages_.size() && !read_pages()) return false;
    page_ =
        Page(std::string_view(pages_).substr(next_page_, buffer_.page_bytes), layout_.tracepoints);
    next_page_ += buffer_.page_bytes;
    if (!page_.lost()) return true;
    has_lost_ = true;
    const uint64_t count = page_.lost().value_or(0);
    sink_.add_discarded(count);
    losses_.add(
        "lost-events",
        fmt::format("{}: the kernel overwrote {}; give it larger buffers with trace-cmd's -b",
                    input_.name(), count > 0 ? "an event" : "an unknown number of events"),
        std::max<uint64_t>(count, 1));
    return true;
  }

  bool find_event() {
    while (!page_.advance()) {
      if (!turn_page()) return false;
    }
    return true;
  }

  const Input& input_;
  Layout& layout_;
  const Buffer& buffer_;
  Buffer::Cpu cpu_;
  TimelineSink& sink_;
  Losses& losses_;

  uint64_t offset_;
  uint32_t chunks_ = 0;
  std::string pages_;
  size_t next_page_ = 0;
  Page page_;

  int64_t time_ = 0;
  bool has_lost_ = false;
  bool is_waiting_ = false;  // the event is, for the start of its gap to be delivered
  bool is_in_gap_ = false;
  bool has_ended_ = false;
};

uint64_t bytes_in(const Buffer& buffer) {
  uint64_t sum = 0;
  for (const Buffer::Cpu& cpu : buffer.cpus) sum += cpu.bytes;
  return sum;
}

// Only one, since two may hold the same events.
const Buffer& choose_buffer(const std::string& name, const Layout& layout, Losses& losses) {
  constexpr uint32_t kLeastPageBytes = 16;
  constexpr uint32_t kMostPageBytes = 16 << 20;
  const auto largest = std::ranges::max_element(layout.buffers, {}, bytes_in);
  if (largest == layout.buffers.end() || bytes_in(*largest) == 0)
    throw Error(name + " holds no events");
  if (largest->page_bytes < kLeastPageBytes || largest->page_bytes > kMostPageBytes)
    throw Error(name + " is damaged: it says that a page has " +
                counted(largest->page_bytes, "byte"));
  const std::string& clock = largest->clock;
  if (layout.tick_factor == 0 &&
      (clock == "counter" || clock == "uptime" || clock == "x86-tsc" || clock == "ppc-tb"))
    throw Error(name + " has the clock " + clock +
                ", which does not count nanoseconds; record with -C mono");
  for (const Buffer& other : layout.buffers) {
    if (&other != &*largest && bytes_in(other) > 0)
      losses.add("skipped-file", name + ": only its largest instance is read, and not " +
                                     (other.name.empty() ? "the top one" : excerpt(other.name)));
  }
  return *largest;
}

}  // namespace

void read(Input& input, TimelineSink& sink, Losses& losses) {
  if (!input.can_read_anywhere()) input = ScratchFile().keep(input);
  Layout layout;
  try {
    layout = read_layout(input);
  } catch (const BadData& error) {
    throw Error(input.name() + ": expected the header of a trace.dat, but " + error.what());
  }
  const Buffer& buffer = choose_buffer(input.name(), layout, losses);
  const uint32_t host = sink.host(layout.host);
  std::deque<Ring> rings;
  using Entry = std::pair<int64_t, size_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> order;
  for (const Buffer::Cpu& cpu : buffer.cpus) {
    if (cpu.bytes > 0 && rings.emplace_back(input, layout, buffer, cpu, sink, losses).advance())
      order.emplace(rings.back().time(), rings.size() - 1);
  }
  while (!order.empty()) {
    const size_t i = order.top().second;
    order.pop();
    rings[i].deliver(host);
    if (rings[i].advance()) order.emplace(rings[i].time(), i);
  }
}

}  // namespace footfall::tracedat
