#include "formats/memsys/memtrace.h"

#include <bit>
#include <charconv>

#include "base/isa.h"
#include "base/text.h"
#include "formats/memsys/messages.h"
#include "formats/memsys/varints.h"

namespace footfall::memsys {

namespace {

// A varint field's tag is its number times 8.
constexpr char kTimeTag = 0x08;
constexpr char kThreadTag = 0x10;
constexpr char kAddressTag = 0x18;
// Fields 4 and 5, each with the value 1, as two bytes.
constexpr uint32_t kWriteField = 0x0120;
constexpr uint32_t kMissField = 0x0128;

constexpr size_t kMaxFramedEventBytes = 48;

template <class T>
T load(const char* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

// Decodes events as protobuf's encoders write them: their fields in order, and none that is zero.
// It only finds each number's bytes, and leaves the squeezing to vector code, a column at a time.
class PlainEvents {
 public:
  explicit PlainEvents(SiteId read_site) : read_site_(read_site) {}

  // As many as follow each other; perhaps none. Valid until the next call.
  AccessBatch take_from(FieldReader& fields) {
    size_t count = 0;
    top_bytes_.clear();
    fields.skim_events(kMostEvents, [&](const char* body, size_t size) {
      if (!decode(body, body + size, count)) return false;
      ++count;
      return true;
    });
    return count > 0 ? batch_of(count) : AccessBatch{};
  }

 private:
  static constexpr size_t kMostEvents = 512;
  template <class T>
  using Column = std::array<T, kMostEvents>;

  // 0 unless `at` has this tag. An overlong number is left untaken.
  [[gnu::always_inline]] void take_field(const char*& at, const char* end, char tag,
                                         uint64_t& bytes) {
    bytes = 0;
    if (at >= end || *at != tag) [[unlikely]] {
      return;
    }
    const auto word = load<uint64_t>(at + 1);
    if (const uint64_t ends = ~word & kTopBits; ends != 0) [[likely]] {
      at += static_cast<unsigned>(std::countr_zero(ends)) / 8 + 2;
      bytes = word & (ends ^ (ends - 1));
      return;
    }
    const uint64_t ninth = static_cast<uint8_t>(at[9]);
    if (ninth >= 0x80 && at[10] != 1) return;
    at += ninth >= 0x80 ? 11 : 10;
    bytes = word;
    top_bytes_.emplace_back(&bytes, ninth << 56);
  }

  // Direction and outcome are as good as random, so it does not branch on them.
  [[gnu::always_inline]] bool decode(const char* at, const char* end, size_t i) {
    constexpr uint64_t kBeyondThreadIds = uint64_t{1} << 36;  // 2^32, once squeezed
    take_field(at, end, kTimeTag, times_[i]);
    take_field(at, end, kThreadTag, wide_threads_[i]);
    take_field(at, end, kAddressTag, addresses_[i]);
    const auto rest = static_cast<size_t>(end - at);
    if (rest > 4 || wide_threads_[i] >= kBeyondThreadIds) return false;
    const uint64_t tail = load<uint32_t>(at) & ((uint64_t{1} << 8 * rest) - 1);
    const unsigned write = (tail & 0xffff) == kWriteField ? 1 : 0;
    const unsigned missed = tail >> 16 * write == kMissField ? 1 : 0;
    sites_[i] = read_site_ + write;
    misses_[i] = missed != 0;
    return rest == 2 * (write + missed);
  }

  AccessBatch batch_of(size_t count) {
    uint64_t differences = 0;
    with_best_isa([this, count, &differences](auto) {
      uint64_t sum = 0;
      for (size_t i = 0; i < count; ++i) times_[i] = squeeze(times_[i]);
      for (size_t i = 0; i < count; ++i) addresses_[i] = squeeze(addresses_[i]);
      for (size_t i = 0; i < count; ++i) sum |= wide_threads_[i] ^ wide_threads_[0];
      for (size_t i = 0; sum != 0 && i < count; ++i) threads_[i] = squeeze(wide_threads_[i]);
      differences = sum;
    });
    for (const auto& [number, top_byte] : top_bytes_) *number |= top_byte;
    return {.thread = static_cast<ThreadId>(squeeze(wide_threads_[0])),
            .time = times_[0],
            .addresses = {addresses_.data(), count},
            .sites = {sites_.data(), count},
            .threads = {threads_.data(), differences != 0 ? count : 0},
            .times = {times_.data(), count},
            .misses = {misses_.data(), count}};
  }

  SiteId read_site_;
  Column<uint64_t> times_{};
  Column<uint64_t> wide_threads_{};
  Column<uint64_t> addresses_{};
  Column<ThreadId> threads_{};
  Column<SiteId> sites_{};
  Column<bool> misses_{};
  std::vector<std::pair<uint64_t*, uint64_t>> top_bytes_;  // of numbers longer than eight bytes
};

[[gnu::always_inline]] inline char* put_field(char* out, char tag, uint64_t value) {
  if (value == 0) return out;
  *out++ = tag;
  if (value >> 56 != 0) [[unlikely]] {
    for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
    *out++ = static_cast<char>(value);
    return out;
  }
  const unsigned more = (std::bit_width(value) - 1) / 7;
  const uint64_t bytes = spread(value) | (kTopBits & ((uint64_t{1} << 8 * more) - 1));
  std::memcpy(out, &bytes, sizeof bytes);
  return out + more + 1;
}

char* put_flag(char* out, uint32_t field, bool is_set) {
  std::memcpy(out, &field, 2);
  return out + (is_set ? 2 : 0);
}

// The file does not hold it, but the profiler puts it in the name.
uint32_t pid_in(std::string_view name) {
  name = base_name(name);
  name = name.substr(0, name.find(".pb"));
  const size_t underscore = name.rfind('_');
  if (underscore == name.npos) return 0;
  uint32_t pid = 0;
  const char* const end = name.data() + name.size();
  return std::from_chars(name.data() + underscore + 1, end, pid).ptr == end ? pid : 0;
}

}  // namespace

void read_memtrace(Input& input, const Import& import) {
  FieldReader fields(input, Content::kMemtrace, import.losses);
  AccessBuilder builder(import, {.pid = pid_in(input.name()),
                                 .command = {input.name()},
                                 .has_sizes = false,
                                 .has_instruction_addresses = false});
  builder.keep_misses();
  const FieldReader::Take take_any = [&](uint32_t /*field*/, std::string_view body) {
    Event event;
    const Decoded decoded = decode(body, event);
    if (!decoded.is_sound) return decoded;
    builder.set_thread(event.thread);
    builder.set_time(event.time);
    builder.add(event.address, 1, event.write, event.missed);
    return decoded;
  };
  PlainEvents plain(builder.read_site(1));
  while (builder.wants_more()) {
    if (const AccessBatch batch = plain.take_from(fields); batch.size() > 0) {
      builder.add_batch(batch);
    } else if (!fields.step(take_any)) {
      break;
    }
  }
  builder.finish();
}

void MemtraceWriter::take(const AccessBatch& whole) {
  const AccessBatch batch = whole;  // a copy, which the stores of bytes cannot be taken to change
  constexpr size_t kHeadBytes = sizeof(uint32_t) + 2;
  char* out = file_.room(batch.size() * kMaxFramedEventBytes);
  for (size_t i = 0; i < batch.size(); ++i) {
    char* const head = out;
    out = put_field(head + kHeadBytes, kTimeTag, batch.time_at(i));
    out = put_field(out, kThreadTag, batch.thread_at(i));
    out = put_field(out, kAddressTag, batch.addresses[i]);
    out = put_flag(out, kWriteField, is_write(batch.sites[i]));
    out = put_flag(out, kMissField, batch.misses[i]);
    const uint64_t size = out - head - kHeadBytes;
    const uint64_t header = (size + 2) | uint64_t{kEventField << 3 | 2} << 32 | size << 40;
    std::memcpy(head, &header, kHeadBytes);
  }
  file_.advance_to(out);
}

}  // namespace footfall::memsys
