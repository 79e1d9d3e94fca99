#include "formats/drmemtrace/entries.h"

#include <array>

#include "base/bytes.h"

namespace footfall::drmemtrace {

namespace {

// By DynamoRIO's trace_type_t.
constexpr auto kKinds = [] {
  using enum Kind;
  std::array<Kind, 50> kinds{};
  kinds.fill(kIgnored);
  kinds[0] = kRead;
  kinds[1] = kWrite;
  for (const size_t type : {10, 11, 12, 13, 14, 15, 16, 31, 48, 49}) kinds[type] = kInstruction;
  kinds[17] = kBundle;
  kinds[22] = kThread;
  kinds[23] = kThreadExit;
  kinds[24] = kProcess;
  kinds[25] = kHeader;
  kinds[26] = kFooter;
  kinds[28] = kMarker;
  kinds[29] = kRepeat;
  kinds[30] = kMaybeRepeat;
  return kinds;
}();

// Markers may come between the header and the first thread, and its process follows it.
bool starts_trace(std::string_view head, size_t entry_bytes) {
  constexpr uint64_t kMostVersion = 255;
  Kind previous = Kind::kUnknown;
  for (; head.size() >= entry_bytes; head.remove_prefix(entry_bytes)) {
    const Entry entry = entry_at(head, entry_bytes);
    if (previous == Kind::kThread) return entry.kind == Kind::kProcess;
    const bool fits = previous == Kind::kUnknown
                          ? entry.kind == Kind::kHeader && entry.value <= kMostVersion
                          : entry.kind == Kind::kMarker;
    if (!fits && entry.kind != Kind::kThread) return false;
    previous = entry.kind;
  }
  return false;
}

}  // namespace

Entry entry_at(std::string_view bytes, size_t entry_bytes) {
  ByteReader reader(bytes);
  const auto type = reader.fixed<uint16_t>();
  return {type < kKinds.size() ? kKinds[type] : Kind::kUnknown, reader.fixed<uint16_t>(),
          entry_bytes == kWideEntryBytes ? reader.fixed<uint64_t>() : reader.fixed<uint32_t>()};
}

std::optional<size_t> entry_bytes_of(std::string_view head) {
  for (const size_t entry_bytes : {kWideEntryBytes, kNarrowEntryBytes}) {
    if (starts_trace(head, entry_bytes)) return entry_bytes;
  }
  return std::nullopt;
}

}  // namespace footfall::drmemtrace
