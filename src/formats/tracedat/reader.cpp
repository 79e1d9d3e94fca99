#include "formats/tracedat/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <queue>
#include <set>
#include <utility>

#include "base/scratch_file.h"
#include "base/text.h"
#include "formats/tracedat/layout.h"
#include "formats/tracedat/page.h"

namespace footfall::tracedat {

namespace {

using Kind = TimelineEvent::Kind;

using EventIds = std::set<uint16_t>;

// A buffer that is read, and the kinds of event that are taken from another instead.
struct Instance {
  const Buffer* buffer;
  EventIds left_out{};
};

// One CPU's events, and the gaps between them.
class Ring {
 public:
  Ring(const Input& input, Layout& layout, const Instance& instance, Buffer::Cpu cpu,
       Losses& losses)
      : input_(input),
        layout_(layout),
        buffer_(*instance.buffer),
        left_out_(instance.left_out),
        cpu_(cpu),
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
    const int64_t time = layout_.clock.nanoseconds(page_.ticks(), cpu_.number);
    if (time < time_)
      losses_.add("bad-timestamp",
                  input_.name() +
                      ": an event is older than the one before it, and is given that event's time");
    time_ = std::max(time_, time);
    return true;
  }

  // Nothing while the start of a gap is next.
  std::optional<uint16_t> event_id() const {
    if (is_waiting_ || page_.payload().size() < sizeof(uint16_t)) return std::nullopt;
    return fields_of(page_.payload()).u16();
  }

  void deliver(uint32_t host, TimelineSink& sink) {
    if (discarded_ > 0) sink.add_discarded(std::exchange(discarded_, 0));
    TimelineEvent event{is_waiting_ ? Kind::kGapStart : Kind::kGapEnd, false, host, cpu_.number,
                        time_};
    if (std::exchange(is_in_gap_, is_waiting_) != is_waiting_) sink.add(event);
    if (is_waiting_ || (!left_out_.empty() && left_out_.contains(event_id().value_or(0)))) return;
    try {
      layout_.tracepoints.decode(page_.payload(), layout_.kernel_release, event);
    } catch (const BadData& error) {
      return losses_.add("damaged-record", input_.name() + ": " + error.what());
    }
    sink.add(event);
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
    discarded_ += count;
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
  const EventIds& left_out_;
  Buffer::Cpu cpu_;
  Losses& losses_;

  uint64_t offset_;
  uint32_t chunks_ = 0;
  std::string pages_;
  size_t next_page_ = 0;
  Page page_;

  int64_t time_ = INT64_MIN;
  uint64_t discarded_ = 0;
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

bool has_sound_pages(const Buffer& buffer) {
  constexpr uint32_t kLeastPageBytes = 16;
  constexpr uint32_t kMostPageBytes = 16 << 20;
  return buffer.page_bytes >= kLeastPageBytes && buffer.page_bytes <= kMostPageBytes;
}

// Those that have events, the largest first.
std::vector<const Buffer*> buffers_in_order(const std::string& name, const Layout& layout) {
  std::vector<const Buffer*> buffers;
  for (const Buffer& buffer : layout.buffers) {
    if (bytes_in(buffer) > 0) buffers.push_back(&buffer);
  }
  if (buffers.empty()) throw Error(name + " holds no events");
  std::ranges::stable_sort(buffers, std::greater<>(),
                           [](const Buffer* one) { return bytes_in(*one); });
  if (!has_sound_pages(*buffers[0]))
    throw Error(name + " is damaged: it says that a page has " +
                counted(buffers[0]->page_bytes, "byte"));
  const std::string& clock = buffers[0]->clock;
  if (!layout.clock.has_tick_rate() &&
      (clock == "counter" || clock == "uptime" || clock == "x86-tsc" || clock == "ppc-tb"))
    throw Error(name + " has the clock " + clock +
                ", which does not count nanoseconds; record with -C mono");
  return buffers;
}

EventIds ids_in(const Input& input, Layout& layout, const Buffer& buffer) {
  const Instance whole{&buffer};
  EventIds ids;
  Losses repeated;  // they come again when the events are delivered
  for (const Buffer::Cpu& cpu : buffer.cpus) {
    for (Ring ring(input, layout, whole, cpu, repeated); cpu.bytes > 0 && ring.advance();) {
      if (const std::optional<uint16_t> id = ring.event_id()) ids.insert(*id);
    }
  }
  return ids;
}

// Two instances may hold the same events, so each kind comes from the largest one that has it.
std::vector<Instance> choose_instances(const Input& input, Layout& layout, Losses& losses) {
  const std::vector<const Buffer*> buffers = buffers_in_order(input.name(), layout);
  if (buffers.size() == 1) return {{buffers[0]}};
  std::vector<Instance> instances;
  EventIds taken;
  for (const Buffer* buffer : buffers) {
    const std::string name =
        input.name() + ": " +
        (buffer->name.empty() ? "the top instance" : "the instance " + excerpt(buffer->name));
    if (buffer->clock != buffers[0]->clock || !has_sound_pages(*buffer)) {
      losses.add("skipped-file", name + " is left out, since " +
                                     (has_sound_pages(*buffer) ? "the largest one has another clock"
                                                               : "it is damaged"));
      continue;
    }
    Instance instance{buffer};
    const EventIds ids = ids_in(input, layout, *buffer);
    for (const uint16_t id : ids) {
      if (!taken.insert(id).second) instance.left_out.insert(id);
    }
    if (!instance.left_out.empty())
      losses.add("skipped-file", name +
                                     " shares some kinds of event with a larger instance, so those "
                                     "are read from the larger one instead");
    if (ids.empty() || instance.left_out != ids) instances.push_back(std::move(instance));
  }
  return instances;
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
  const std::vector<Instance> instances = choose_instances(input, layout, losses);
  const uint32_t host = sink.host(layout.host);
  std::deque<Ring> rings;
  using Entry = std::pair<int64_t, size_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> order;
  for (const Instance& instance : instances) {
    for (const Buffer::Cpu& cpu : instance.buffer->cpus) {
      if (cpu.bytes > 0 && rings.emplace_back(input, layout, instance, cpu, losses).advance())
        order.emplace(rings.back().time(), rings.size() - 1);
    }
  }
  while (!order.empty()) {
    const size_t i = order.top().second;
    order.pop();
    rings[i].deliver(host, sink);
    if (rings[i].advance()) order.emplace(rings[i].time(), i);
  }
}

}  // namespace footfall::tracedat
