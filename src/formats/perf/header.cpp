#include "formats/perf/header.h"

#include <linux/perf_event.h>

#include "base/text.h"

namespace footfall::perf {

namespace {

enum Feature : uint64_t {
  kBuildIds = 2,
  kHostName = 3,
  kKernelRelease = 4,
  kArchitecture = 6,
  kCpuCounts = 7,
  kCpuName = 8,
  kCpuId = 9,
  kMemory = 10,
  kCommandLine = 11,
  kEventNames = 12,
  kFolderFormat = 24,
};

}  // namespace

void Header::add_event(Event event) {
  for (const uint64_t id : event.ids) by_id_[id] = events_.size();
  events_.push_back(std::move(event));
}

void Header::add_id(size_t event, uint64_t id) {
  events_[event].ids.push_back(id);
  by_id_[id] = event;
}

std::optional<size_t> Header::event_with(uint64_t id) const {
  const auto found = by_id_.find(id);
  return found != by_id_.end() ? std::optional(found->second) : std::nullopt;
}

void Header::read_feature(uint64_t feature, Fields fields) {
  switch (feature) {
    case kBuildIds:
      while (!fields.empty()) {
        const RecordHeader header(fields);
        read_build_id({fields.bytes(header.size - RecordHeader::kBytes), fields.is_swapped()},
                      header.misc);
      }
      break;
    case kHostName:
      host = fields.sized_text();
      break;
    case kKernelRelease:
      kernel_release = fields.sized_text();
      break;
    case kArchitecture:
      architecture = fields.sized_text();
      break;
    case kCpuCounts:
      cores = std::min(fields.u32(), fields.u32());  // those there are, and those online
      break;
    case kCpuName:
      cpu = fields.sized_text();
      break;
    case kCpuId:
      cpu_id = fields.sized_text();
      break;
    case kMemory:
      memory_bytes = fields.u64() * 1024;
      break;
    case kCommandLine:
      command.clear();
      for (uint32_t left = fields.u32(); left > 0; --left)
        command.emplace_back(fields.sized_text());
      break;
    case kEventNames:
      return read_event_names(fields);
    case kFolderFormat:
      has_side_files = fields.u64() > 0;
      break;
    default:
      break;
  }
}

void Header::read_event_names(Fields fields) {
  const uint32_t count = fields.u32();
  const uint32_t attribute_bytes = fields.u32();
  for (size_t i = 0; i < count; ++i) {
    fields.bytes(attribute_bytes);
    const uint32_t id_count = fields.u32();
    const std::string_view name = fields.sized_text();
    const Words ids = fields.words(id_count);
    const size_t event = ids.size() > 0 ? event_with(ids[0]).value_or(i) : i;
    if (event < events_.size()) events_[event].name = name;
  }
}

void Header::read_build_id(Fields fields, uint16_t misc) {
  constexpr uint16_t kHasSize = 1 << 15;
  constexpr size_t kMostBytes = 20;
  fields.u32();
  const std::string_view room = fields.bytes(kMostBytes + 4);
  const size_t bytes = (misc & kHasSize) != 0 ? static_cast<uint8_t>(room[kMostBytes]) : kMostBytes;
  const std::string id = hexadecimal(room.substr(0, std::min(bytes, kMostBytes)));
  const bool is_guests = (misc & PERF_RECORD_MISC_CPUMODE_MASK) >= PERF_RECORD_MISC_GUEST_KERNEL;
  if (!is_guests && id.find_first_not_of('0') != id.npos)
    build_ids[std::string(fields.last_text())] = id;
}

void Header::read_tracepoints(std::string_view bytes) {
  Fields fields = tracepoints.read_start(bytes);
  tracepoints.read_page_layout(fields);
  tracepoints.read_formats(fields);
  tracepoints.read_systems(fields);
}

void Header::read_thread_map(Fields fields) {
  follows_any_thread = fields.u64() == 1 && static_cast<int32_t>(fields.u64()) == -1;
}

// An old perf lists no threads.
bool Header::is_system_wide() const {
  const auto options_end = std::ranges::find(command, "--");
  return follows_any_thread.value_or(
      std::any_of(command.begin(), options_end, [](const std::string& word) {
        return word == "-a" || word == "--all-cpus" || word == "sched" || word == "timechart";
      }));
}

void Header::read_event_update(Fields fields) {
  constexpr uint64_t kName = 2;
  const uint64_t kind = fields.u64();
  const std::optional<size_t> event = event_with(fields.u64());
  if (kind == kName && event) events_[*event].name = fields.last_text();
}

}  // namespace footfall::perf
