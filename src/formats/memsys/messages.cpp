#include "formats/memsys/messages.h"

#include <fmt/format.h>

#include <bit>

#include "base/bytes.h"
#include "base/text.h"

namespace footfall::memsys {

namespace {

constexpr size_t kMaxFieldBytes = 32 << 10;  // an event has 30, and a sample 250
constexpr size_t kLookAhead = 2 * kMaxFieldBytes;
constexpr size_t kConvincingFields = 3;
constexpr uint64_t kNoEnd = UINT64_MAX;

uint64_t first_left(Shape shape) { return shape.has_lengths ? 0 : kNoEnd; }

struct Field {
  enum class State { kWhole, kCut, kMalformed };
  State state;
  uint32_t number = 0;
  std::string_view body{};
  size_t end = 0;     // in the bytes given
  uint64_t left = 0;  // of its message, after it
};

// `left` is what remains of the present message; at 0, a length comes first.
Field field_at(std::string_view bytes, uint64_t left, Content content) {
  using enum Field::State;
  size_t start = 0;
  if (left == 0) {
    if (bytes.size() < sizeof(uint32_t)) return {kCut};
    left = ByteReader(bytes).fixed<uint32_t>();
    start = sizeof(uint32_t);
  }
  if (left < 2) return {kMalformed};
  if (start == bytes.size()) return {kCut};
  const auto tag = static_cast<uint8_t>(bytes[start]);
  const uint32_t number = tag >> 3;
  const uint32_t most = content == Content::kMemtrace ? kEventField : kSampleField;
  if ((tag & 7) != 2 || number == 0 || number > most) return {kMalformed};

  size_t at = start + 1;
  size_t size = 0;
  for (unsigned shift = 0;; shift += 7) {
    if (at == bytes.size()) return {kCut};
    const auto byte = static_cast<uint8_t>(bytes[at++]);
    size |= size_t{byte & 0x7fU} << shift;
    if (size > kMaxFieldBytes || shift > 28) return {kMalformed};
    if (byte < 0x80) break;
  }
  if (at - start + size > left) return {kMalformed};
  if (size > bytes.size() - at) return {kCut};
  return {kWhole, number, bytes.substr(at, size), at + size, left - (at - start + size)};
}

Decoded check(const Field& field, Content content) {
  const auto as = [&](auto message) { return decode(field.body, message); };
  if (content == Content::kMemtrace) return as(Event{});
  return field.number == kMetadataField ? as(SeriesInfo{}) : as(Window{});
}

// Any protobuf file has messages of numbers that decode, as pprof's and Perfetto's do. These values
// show that a sound field is one of MemSysExplorer's.
bool is_typical(const Field& field, Content content) {
  const auto fits = [&](auto& message) {
    const Decoded decoded = decode(field.body, message);
    return decoded.unknown_fields <= decoded.known_fields;
  };
  if (Event event; content == Content::kMemtrace) return fits(event) && event.address != 0;
  if (SeriesInfo info; field.number == kMetadataField)
    return fits(info) && std::has_single_bit(info.cache_line_bytes);
  Window window;
  return fits(window) && window.accesses != 0 && window.accesses == window.reads + window.writes;
}

struct Walk {
  size_t fields = 0;  // those with something in them that the schema knows
  size_t typical_fields = 0;
  size_t bytes = 0;
  bool met_damage = false;
};

Walk walk(std::string_view bytes, Shape shape, size_t most_fields) {
  Walk result;
  for (uint64_t left = first_left(shape); result.fields < most_fields;) {
    const Field field = field_at(bytes.substr(result.bytes), left, shape.content);
    if (field.state == Field::State::kCut) break;
    const Decoded decoded =
        field.state == Field::State::kWhole ? check(field, shape.content) : Decoded{};
    result.met_damage = !decoded.is_sound || (decoded.known_fields == 0 && !field.body.empty());
    if (result.met_damage) break;
    result.fields += field.body.empty() ? 0 : 1;
    result.typical_fields += is_typical(field, shape.content) ? 1 : 0;
    result.bytes += field.end;
    left = field.left;
  }
  return result;
}

std::optional<Shape> best_shape(std::string_view head, std::optional<Content> wanted) {
  constexpr size_t kEnoughFields = 64;
  std::optional<Shape> best;
  size_t best_bytes = 0;
  for (const Content content : {Content::kMemtrace, Content::kTimeseries}) {
    for (const bool has_lengths : {true, false}) {
      if (wanted.value_or(content) != content) continue;
      const Walk found = walk(head, {content, has_lengths}, kEnoughFields);
      const size_t least = found.met_damage && !wanted ? kConvincingFields : 1;
      if (found.fields < least || found.bytes <= best_bytes) continue;
      if (!wanted && 2 * found.typical_fields < found.fields) continue;
      best = Shape{content, has_lengths};
      best_bytes = found.bytes;
    }
  }
  return best;
}

const char* noun_of(Content content) {
  return content == Content::kMemtrace ? "an event" : "a sample";
}

Shape shape_or_throw(Input& input, Content content) {
  const std::string_view head = input.peek(kLookAhead).substr(0, kLookAhead);
  if (const std::optional<Shape> shape = best_shape(head, content)) return *shape;
  throw Error(fmt::format("{}: expected {} of a MemSysExplorer .pb file at offset 0, found {}",
                          input.name(), noun_of(content), excerpt(head.substr(0, 12))));
}

}  // namespace

std::optional<Shape> shape_of(std::string_view head) { return best_shape(head, std::nullopt); }

std::string framed(uint32_t field, std::string_view body) {
  ByteWriter message;
  message.varint(field << 3 | 2);
  message.text(body);
  ByteWriter frame;
  frame.fixed(static_cast<uint32_t>(message.size()));
  frame.bytes(message.take());
  return frame.take();
}

FieldReader::FieldReader(Input& input, Content content, Losses& losses)
    : input_(input),
      losses_(losses),
      shape_(shape_or_throw(input, content)),
      left_(first_left(shape_)) {}

bool FieldReader::step(const Take& take) {
  const std::string_view bytes = input_.peek(kLookAhead);
  if (bytes.empty() && (left_ == 0 || !shape_.has_lengths)) return false;
  const Field field = field_at(bytes, left_, shape_.content);
  if (field.state == Field::State::kCut) {
    losses_.add("cut-file",
                fmt::format("{} stops inside a message, at offset {}: it was cut, or "
                            "its profiler was killed; all before offset {} was read",
                            input_.name(), input_.offset() + bytes.size(), input_.offset()));
    input_.skip(bytes.size());
    return false;
  }
  const Decoded decoded =
      field.state == Field::State::kWhole ? take(field.number, field.body) : Decoded{};
  if (!decoded.is_sound) {
    pass_damage();
    return true;
  }
  if (decoded.unknown_field != 0) {
    losses_.add("unknown-field",
                fmt::format("{}: left out field {} of {}, which the format lacks", input_.name(),
                            decoded.unknown_field, noun_of(shape_.content)));
  }
  input_.skip(field.end);
  left_ = field.left;
  return true;
}

// Goes on from where several sound fields follow each other, or fewer that end with the file.
void FieldReader::pass_damage() {
  const uint64_t start = input_.offset();
  const std::string found = excerpt(input_.peek(1).substr(0, 8));
  while (!input_.peek(1).empty()) {
    input_.skip(1);
    const std::string_view rest = input_.peek(kLookAhead).substr(0, kLookAhead);
    const Walk ahead = walk(rest, shape_, kConvincingFields);
    if (ahead.fields == kConvincingFields || (ahead.fields > 0 && ahead.bytes == rest.size()))
      break;
  }
  left_ = first_left(shape_);
  losses_.add(
      "damaged-record",
      fmt::format("{}: expected {} at offset {}, found {}; passed over {}", input_.name(),
                  noun_of(shape_.content), start, found, counted(input_.offset() - start, "byte")));
}

}  // namespace footfall::memsys
