#include "formats/perf/records.h"

#include <linux/perf_event.h>

#include "base/text.h"

namespace footfall::perf {

namespace {

// Of perf_event_attr's flags.
enum AttributeBit {
  kInheritBit = 1,
  kExcludeUserBit = 4,
  kExcludeKernelBit = 5,
  kFrequencyBit = 10,
  kStampsAllBit = 18,
  kSwitchesBit = 26
};

// Newer than some headers.
constexpr uint64_t kFormatLost = 1 << 4;
constexpr uint64_t kBranchCounters = 1 << 19;
constexpr uint64_t kWeightStruct = 1 << 24;

void parse_readings(Fields& fields, uint64_t format, std::vector<SampleRecord::Reading>& out) {
  const bool is_group = (format & PERF_FORMAT_GROUP) != 0;
  const uint64_t first = fields.u64();
  fields.words(
      std::popcount(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)));
  for (uint64_t left = is_group ? first : 1; left > 0; --left) {
    const uint64_t value = is_group ? fields.u64() : first;
    out.push_back({(format & PERF_FORMAT_ID) != 0 ? fields.u64() : 0, value});
    if ((format & kFormatLost) != 0) fields.u64();
  }
}

Mode mode_of(uint16_t misc) {
  switch (misc & PERF_RECORD_MISC_CPUMODE_MASK) {
    case PERF_RECORD_MISC_KERNEL:
      return Mode::kKernel;
    case PERF_RECORD_MISC_HYPERVISOR:
      return Mode::kHypervisor;
    case PERF_RECORD_MISC_GUEST_KERNEL:
    case PERF_RECORD_MISC_GUEST_USER:
      return Mode::kGuest;
    default:
      return Mode::kUser;
  }
}

bool is_of_data(const RecordHeader& header) {
  return (header.misc & PERF_RECORD_MISC_MMAP_DATA) != 0;
}

std::optional<Mapping> parse_any_mapping(Fields fields, const RecordHeader& header) {
  constexpr size_t kMostIdBytes = 20;
  constexpr uint32_t kMapShared = 1;
  const Mode mode = mode_of(header.misc);
  if (mode == Mode::kGuest) return std::nullopt;
  Mapping mapping;
  mapping.is_kernels = mode == Mode::kKernel;
  mapping.pid = fields.u32();
  fields.u32();
  mapping.start = fields.u64();
  mapping.bytes = std::min(fields.u64(), UINT64_MAX - mapping.start);
  mapping.offset = fields.u64();
  if (header.type == PERF_RECORD_MMAP2) {
    if ((header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0) {
      const auto id_bytes = static_cast<uint8_t>(fields.bytes(4)[0]);
      mapping.binary.build_id = hexadecimal(fields.bytes(kMostIdBytes).substr(0, id_bytes));
    } else {
      fields.u64();  // the device, which stat() gives differently on some file systems
      mapping.binary.inode = fields.u64();
      mapping.binary.generation = fields.u64();
    }
    fields.u32();  // the protection
    mapping.is_shared = (fields.u32() & kMapShared) != 0;
  }
  mapping.binary.path = fields.last_text();
  return mapping;
}

}  // namespace

Event parse_attributes(Fields& fields) {
  Fields start = fields;
  start.u32();
  const uint32_t size = std::max<uint32_t>(start.u32(), PERF_ATTR_SIZE_VER0);
  std::string bytes(fields.bytes(size));
  bytes.resize(std::max<size_t>(size, PERF_ATTR_SIZE_VER3));
  const Words words(bytes, fields.is_swapped());
  // A big-endian compiler fills bit fields from the top.
  const auto flag = [&](AttributeBit bit) {
    return (words[5] >> (fields.is_swapped() ? 63 - bit : bit) & 1) != 0;
  };
  return {.type = Fields(bytes, fields.is_swapped()).u32(),
          .config = words[1],
          .period = words[2],
          .sample_type = words[3],
          .read_format = words[4],
          .branch_sample_type = words[9],
          .user_registers = words[10],
          .is_inherited = flag(kInheritBit),
          .excludes_user = flag(kExcludeUserBit),
          .excludes_kernel = flag(kExcludeKernelBit),
          .is_by_frequency = flag(kFrequencyBit),
          .records_switches = flag(kSwitchesBit),
          .stamps_all = flag(kStampsAllBit),
          .name = "",
          .ids = {}};
}

void parse_sample(Fields fields, uint16_t misc, const Event& event, SampleRecord& out) {
  const auto has = [&](uint64_t bit) { return (event.sample_type & bit) != 0; };
  const auto word = [&](uint64_t bit) { return has(bit) ? fields.u64() : 0; };
  out.mode = mode_of(misc);
  out.id = word(PERF_SAMPLE_IDENTIFIER);
  out.ip = word(PERF_SAMPLE_IP);
  out.pid = has(PERF_SAMPLE_TID) ? fields.u32() : 0;
  out.tid = has(PERF_SAMPLE_TID) ? fields.u32() : 0;
  out.time = word(PERF_SAMPLE_TIME);
  out.data_address = word(PERF_SAMPLE_ADDR);
  if (has(PERF_SAMPLE_ID)) out.id = fields.u64();
  word(PERF_SAMPLE_STREAM_ID);
  out.cpu = has(PERF_SAMPLE_CPU) ? fields.u32() : 0;
  if (has(PERF_SAMPLE_CPU)) fields.u32();
  out.period = has(PERF_SAMPLE_PERIOD) ? fields.u64() : event.is_by_frequency ? 1 : event.period;
  out.readings.clear();
  if (has(PERF_SAMPLE_READ)) parse_readings(fields, event.read_format, out.readings);
  out.callchain = fields.words(word(PERF_SAMPLE_CALLCHAIN));
  out.raw = fields.bytes(has(PERF_SAMPLE_RAW) ? fields.u32() : 0);

  const uint64_t branches = word(PERF_SAMPLE_BRANCH_STACK);
  if ((event.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) != 0) word(PERF_SAMPLE_BRANCH_STACK);
  out.branches = fields.words(branches, 3);
  if ((event.branch_sample_type & kBranchCounters) != 0) fields.words(branches);

  const uint64_t abi = word(PERF_SAMPLE_REGS_USER);
  out.has_short_registers = abi == PERF_SAMPLE_REGS_ABI_32;
  out.registers = fields.words(abi != 0 ? std::popcount(event.user_registers) : 0);
  const std::string_view room = fields.bytes(word(PERF_SAMPLE_STACK_USER));
  out.stack = room.substr(0, room.empty() ? 0 : fields.u64());
  out.is_stack_full = out.stack.size() == room.size();

  // The structure has the access's latency in its low half, and the instruction's above that.
  const uint64_t weight = word(PERF_SAMPLE_WEIGHT | kWeightStruct);
  out.latency = has(kWeightStruct) ? static_cast<uint32_t>(weight) : weight;
  out.data_source = word(PERF_SAMPLE_DATA_SRC);
}

Stamp parse_stamp(Fields fields, const Event& event) {
  const uint64_t has = event.stamps_all ? event.sample_type : 0;
  const uint64_t ids = has & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID);
  const uint64_t all =
      ids | (has & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER));
  fields.bytes(fields.rest().size() - std::popcount(all) * sizeof(uint64_t));
  Stamp stamp;
  if ((has & PERF_SAMPLE_TID) != 0) {
    stamp.pid = fields.u32();
    stamp.tid = fields.u32();
  }
  if ((has & PERF_SAMPLE_TIME) != 0) stamp.time = fields.u64();
  fields.words(std::popcount(ids));
  if ((has & PERF_SAMPLE_CPU) != 0) stamp.cpu = fields.u32();
  if (stamp.time == UINT64_MAX) stamp.time = 0;
  return stamp;
}

std::optional<Mapping> parse_mapping(Fields fields, const RecordHeader& header) {
  return is_of_data(header) ? std::nullopt : parse_any_mapping(fields, header);
}

std::optional<Mapping> parse_data_mapping(Fields fields, const RecordHeader& header) {
  return is_of_data(header) ? parse_any_mapping(fields, header) : std::nullopt;
}

}  // namespace footfall::perf
