#include "formats/memsys/memtrace.h"

#include <bit>
#include <charconv>

#include "base/text.h"
#include "formats/memsys/messages.h"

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
constexpr uint64_t kTopBits = 0x8080808080808080;

template <class T>
T load(const char* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

// The low seven bits of each of eight bytes, side by side; and the reverse.
uint64_t squeeze(uint64_t bytes) {
  bytes = (bytes & 0x007f007f007f007f) | (bytes & 0x7f007f007f007f00) >> 1;
  bytes = (bytes & 0x00003fff00003fff) | (bytes & 0x3fff00003fff0000) >> 2;
  return (bytes & 0x000000000fffffff) | (bytes & 0x0fffffff00000000) >> 4;
}

uint64_t spread(uint64_t bits) {
  bits = (bits & 0x000000000fffffff) | (bits << 4 & 0x0fffffff00000000);
  bits = (bits & 0x00003fff00003fff) | (bits << 2 & 0x3fff00003fff0000);
  return (bits & 0x007f007f007f007f) | (bits << 1 & 0x7f007f007f007f00);
}

// The field's value if `at` has this tag, and otherwise 0. An overlong number is left untaken.
[[gnu::always_inline]] inline uint64_t take_field(const char*& at, const char* end, char tag) {
  if (at >= end || *at != tag) [[unlikely]] {
    return 0;
  }
  const auto bytes = load<uint64_t>(at + 1);
  const uint64_t ends = ~bytes & kTopBits;
  if (ends != 0) [[likely]] {
    at += std::countr_zero(ends) / 8 + 2;
    return squeeze(bytes & (ends ^ (ends - 1)));
  }
  const uint64_t ninth = static_cast<uint8_t>(at[9]);
  if (ninth >= 0x80 && at[10] != 1) return 0;
  at += ninth >= 0x80 ? 11 : 10;
  return squeeze(bytes) | ninth << 56;
}

// Decodes an event as protobuf's encoders write it: its fields in order, and none that is zero.
// Direction and outcome are as good as random, so it does not branch on them.
[[gnu::always_inline]] inline bool decode_plain(const char* at, size_t size, Event& event) {
  const char* const end = at + size;
  event.time = take_field(at, end, kTimeTag);
  const uint64_t thread = take_field(at, end, kThreadTag);
  event.thread = static_cast<ThreadId>(thread);
  event.address = take_field(at, end, kAddressTag);

  const auto rest = static_cast<size_t>(end - at);
  if (rest > 4 || event.thread != thread) return false;
  const uint64_t tail = load<uint32_t>(at) & ((uint64_t{1} << 8 * rest) - 1);
  const unsigned write = (tail & 0xffff) == kWriteField ? 1 : 0;
  const unsigned missed = tail >> 16 * write == kMissField ? 1 : 0;
  event.write = write != 0;
  event.missed = missed != 0;
  return rest == 2 * (write + missed);
}

char* put_field(char* out, char tag, uint64_t value) {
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
  const auto add = [&builder, read = builder.read_site(1)](const Event& event) {
    builder.set_thread(event.thread);
    builder.set_time(event.time);
    builder.add_at(read + (event.write ? 1 : 0), event.address, event.missed);
  };
  const FieldReader::Take take_any = [&](uint32_t /*field*/, std::string_view body) {
    Event event;
    const Decoded decoded = decode(body, event);
    if (decoded.is_sound) add(event);
    return decoded;
  };
  do {
    fields.skim_events([&](const char* body, size_t size) {
      Event event;
      if (!decode_plain(body, size, event)) return false;
      add(event);
      return true;
    });
  } while (builder.wants_more() && fields.step(take_any));
  builder.finish();
}

void MemtraceWriter::take(const AccessBatch& batch) {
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
