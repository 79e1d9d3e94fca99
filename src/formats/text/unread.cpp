#include "formats/text/unread.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/bytes.h"
#include "base/text.h"
#include "formats/text/evidence.h"

namespace footfall::text {

namespace {

constexpr size_t kRecordsToJudge = 256;

// The magic is followed by a header message: its length, the name of the object that wrote it, and
// then a version or a frequency. A title may start with "gem5" too.
bool is_gem5_protobuf(std::string_view head) {
  if (!head.starts_with("gem5")) return false;
  constexpr size_t kMostLengthBytes = 3;
  size_t at = 4;
  const auto varint = [&] {
    size_t value = 0;
    for (size_t i = 0; i < kMostLengthBytes && at < head.size(); ++i) {
      const auto byte = static_cast<uint8_t>(head[at++]);
      value |= size_t{byte & 0x7fU} << 7 * i;
      if (byte < 0x80) break;
    }
    return value;
  };
  varint();
  if (varint() != 0x0a) return false;
  const size_t name_bytes = varint();
  at += name_bytes;
  return at < head.size() && (head[at] == 0x10 || head[at] == 0x18);
}

bool is_lcs(std::string_view head) { return head.starts_with("\xf0\xde\xbc\x9a\x78\x56\x34\x12"); }

// It has no magic. A record is a time, an object, its size, and the number of the next request for
// that object, which is -1 or the largest number if none comes.
bool is_oracle_general(std::string_view head) {
  constexpr size_t kRecordBytes = 24;
  constexpr uint64_t kMostRequests = uint64_t{1} << 40;
  const size_t count = std::min(head.size() / kRecordBytes, kRecordsToJudge);
  ByteReader bytes(head);
  std::vector<uint64_t> times;
  size_t sized = 0;
  for (size_t i = 0; i < count; ++i) {
    times.push_back(bytes.fixed<uint32_t>());
    bytes.fixed<uint64_t>();
    sized += bytes.fixed<uint32_t>() > 0 ? 1 : 0;
    const auto next = bytes.fixed<uint64_t>();
    if (next != UINT64_MAX && next != INT64_MAX && (next <= i || next > kMostRequests))
      return false;
  }
  return count > 1 && 2 * sized > count && look_like_times(times);
}

// Each record of 32 bytes has a SCSI command at offset 12, and then the version, 0x100.
bool is_vscsi(std::string_view head) {
  constexpr size_t kRecordBytes = 32;
  const size_t count = std::min(head.size() / kRecordBytes, kRecordsToJudge);
  for (size_t i = 0; i < count; ++i) {
    if (head.substr(i * kRecordBytes + 13, 3) != std::string_view("\0\0\1", 3)) return false;
  }
  return count > 1;
}

// Objects have ids and no addresses, so the command numbers them a cache line apart.
std::string refusal_of_objects(std::string_view what, std::string_view type) {
  return fmt::format(
      "is {}, whose requests are for objects and have no addresses; this makes a trace that "
      "footfall reads, with each object as one cache line: tracePrint TRACE {} --obj-id-only=1 | "
      R"(awk 'BEGIN {{ print "addr,op" }} !($1 in n) {{ n[$1] = k++ }} )"
      R"({{ printf "%.0f,R\n", 64 * n[$1] }}' >trace.csv)",
      what, type);
}

bool is_digits(std::string_view word) {
  return !word.empty() && word.find_first_not_of("0123456789") == word.npos;
}

// As in "5123.000417:".
bool is_event_time(std::string_view word) {
  const size_t point = word.find('.');
  return word.ends_with(':') && point != word.npos && word.size() >= point + 8 &&
         is_digits(word.substr(0, point)) &&
         is_digits(word.substr(point + 1, word.size() - point - 2));
}

enum class EventText { kNone, kPerfScript, kFtrace };

// Before an event's time, perf script prints "name tid [cpu]", where the CPU may be missing, and
// ftrace prints "name-tid [cpu] flags".
EventText event_text_of(std::string_view line) {
  std::vector<std::string_view> words = split(line, ' ');
  std::erase(words, "");
  const auto time = std::ranges::find_if(words, is_event_time);
  if (time == words.end()) return EventText::kNone;
  for (auto word = std::make_reverse_iterator(time); word != words.rend(); ++word) {
    const size_t mark = word->find_last_of("-/");
    if (!is_digits(word->substr(mark + 1))) continue;
    const bool follows_a_name = mark != word->npos && mark > 0 && (*word)[mark] == '-';
    return follows_a_name ? EventText::kFtrace : EventText::kPerfScript;
  }
  return EventText::kNone;
}

}  // namespace

std::optional<std::string> refusal_of_binary(std::string_view head) {
  if (is_gem5_protobuf(head)) {
    return "is one of gem5's protobuf traces, which footfall does not read; if it is a packet "
           "trace, this script of gem5's makes text that footfall does read: "
           "util/decode_packet_trace.py TRACE trace.txt";
  }
  if (is_lcs(head)) return refusal_of_objects("a trace in libCacheSim's lcs format", "lcs");
  if (is_vscsi(head)) return refusal_of_objects("a trace in libCacheSim's vscsi format", "vscsi");
  if (is_oracle_general(head))
    return refusal_of_objects("a trace in libCacheSim's oracleGeneral format", "oracleGeneral");
  return std::nullopt;
}

std::optional<std::string> refusal_of_text(const Sample& lines) {
  for (const std::string_view line : lines) {
    const EventText events = event_text_of(line);
    if (events == EventText::kFtrace || line.starts_with("# tracer: ")) {
      return "is the text of ftrace or `trace-cmd report`, which footfall does not read; give it "
             "the trace.dat that `trace-cmd record -e sched -e irq -e syscalls` writes, or that "
             "`trace-cmd extract` makes of the kernel's buffer";
    }
    if (events == EventText::kPerfScript || line.starts_with("# captured on")) {
      return "is the text of `perf script`, which footfall does not read; give it the perf.data "
             "that `perf record` wrote: footfall report perf.data";
    }
    if (line.starts_with("# PID, TID, IP, ADDR")) {
      return "is the text of `perf mem report`, which has samples and not every access; give "
             "footfall the perf.data that `perf mem record` wrote: footfall report perf.data";
    }
    if (line.find("<marker: ") != line.npos || line.find(" byte(s) @ 0x") != line.npos) {
      return "is the text of DynamoRIO's view tool, which footfall does not read; give it the "
             "trace itself: footfall report drmemtrace.APP.dir";
    }
    if (line.starts_with("# time,object,size"))
      return refusal_of_objects("the text of libCacheSim's tracePrint", "FORMAT");
  }
  return std::nullopt;
}

}  // namespace footfall::text
