#include "formats/memsys/fields.h"

#include <limits>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "base/text.h"

namespace footfall::memsys {

namespace {

using protozero::pbf_wire_type;

// Each calls `visit` with every member, in the order of their field numbers from 1.
template <class Visit>
void visit_fields(Event& event, Visit visit) {
  visit(event.time, event.thread, event.address, event.write, event.missed);
}

template <class Visit>
void visit_fields(SeriesInfo& info, Visit visit) {
  visit(info.profiler, info.pid, info.start_time, info.command, info.window_accesses,
        info.cache_line_bytes, info.threads);
}

template <class Visit>
void visit_fields(Window& window, Visit visit) {
  visit(window.number, window.thread, window.reads, window.writes, window.accesses,
        window.exact_lines, window.estimated_lines, window.time);
  std::apply(visit, window.read_sizes);
  std::apply(visit, window.write_sizes);
}

template <class Message, class Use>
void for_each_field(Message& message, Use use) {
  uint32_t number = 0;
  visit_fields(message, [&](auto&... members) { (use(++number, members), ...); });
}

template <class Member>
bool take(protozero::pbf_reader& reader, Member& member) {
  if constexpr (std::is_same_v<Member, std::string>) {
    if (reader.wire_type() != pbf_wire_type::length_delimited) return false;
    member = reader.get_string();
  } else if constexpr (std::is_same_v<Member, double>) {
    if (reader.wire_type() != pbf_wire_type::fixed64) return false;
    member = reader.get_double();
  } else {
    if (reader.wire_type() != pbf_wire_type::varint) return false;
    const uint64_t value = reader.get_uint64();
    if (value > std::numeric_limits<Member>::max()) return false;
    member = static_cast<Member>(value);
  }
  return true;
}

template <class Message>
Decoded decode_any(std::string_view bytes, Message& message) {
  message = {};
  Decoded result{.is_sound = true};
  try {
    for (protozero::pbf_reader reader(bytes.data(), bytes.size());
         result.is_sound && reader.next();) {
      const uint32_t wanted = reader.tag();
      const uint32_t known_before = result.known_fields;
      for_each_field(message, [&](uint32_t number, auto& member) {
        if (number != wanted) return;
        result.is_sound = take(reader, member);
        ++result.known_fields;
      });
      if (result.known_fields > known_before) continue;
      ++result.unknown_fields;
      result.unknown_field = wanted;
      reader.skip();
    }
  } catch (const protozero::exception&) {
    result.is_sound = false;
  }
  return result;
}

template <class Message>
std::string encode_any(Message message) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  for_each_field(message, [&]<class Member>(uint32_t number, const Member& member) {
    if (member == Member{}) return;
    if constexpr (std::is_same_v<Member, std::string>) {
      writer.add_string(number, printable(member));  // proto3 demands UTF-8
    } else if constexpr (std::is_same_v<Member, double>) {
      writer.add_double(number, member);
    } else {
      writer.add_uint64(number, member);
    }
  });
  return bytes;
}

}  // namespace

Decoded decode(std::string_view message, Event& event) { return decode_any(message, event); }
Decoded decode(std::string_view message, SeriesInfo& info) { return decode_any(message, info); }
Decoded decode(std::string_view message, Window& window) { return decode_any(message, window); }

std::string encode(const SeriesInfo& info) {
  constexpr char kThreadsTag = 7 << 3;
  constexpr uint32_t kMostThreads = (1 << 7 * kThreadCountBytes) - 1;
  SeriesInfo others = info;
  others.threads = 0;
  std::string bytes = encode_any(others) + kThreadsTag;
  const uint32_t threads = std::min(info.threads, kMostThreads);
  for (size_t i = 0; i < kThreadCountBytes; ++i) {
    bytes += static_cast<char>((threads >> 7 * i & 0x7f) | (i + 1 < kThreadCountBytes ? 0x80 : 0));
  }
  return bytes;
}

std::string encode(const Window& window) { return encode_any(window); }

}  // namespace footfall::memsys
