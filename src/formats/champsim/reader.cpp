#include "formats/champsim/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"

namespace footfall::champsim {

namespace {

// An address of 0 is an empty slot.
struct StandardRecord {
  uint64_t instruction;
  uint8_t is_branch;
  uint8_t is_taken;
  std::array<uint8_t, 6> registers;
  std::array<uint64_t, 2> writes;
  std::array<uint64_t, 4> reads;
};

struct CloudSuiteRecord {
  uint64_t instruction;
  uint8_t is_branch;
  uint8_t is_taken;
  std::array<uint8_t, 8> registers;
  std::array<uint64_t, 4> writes;
  std::array<uint64_t, 4> reads;
  std::array<uint8_t, 2> address_spaces;
};

static_assert(sizeof(StandardRecord) == 64 && sizeof(CloudSuiteRecord) == 96);

// Processors' addresses have their top bits all alike, and no code lies in the first bytes.
template <class Record>
bool makes_sense(const Record& record) {
  const uint64_t top = record.instruction >> 57;
  return record.is_branch <= 1 && record.is_taken <= 1 && record.instruction != 0 &&
         (top == 0 || top == 0x7f);
}

// Whether the first records, which may have some damage among them, are those of a program. An
// array of addresses or of other records can make sense one record at a time. But a program mostly
// goes on to an instruction nearby, and leaves most of the slots for addresses empty.
template <class Record>
bool are_instructions(std::string_view head) {
  constexpr size_t kMostRecords = 256;
  constexpr size_t kFewRecords = 4;
  constexpr uint64_t kLeastInstructionAddress = 256;
  constexpr uint64_t kLeastDataAddress = 16;
  constexpr uint64_t kLongestInstruction = 15;
  constexpr uint64_t kNearBytes = 64 << 10;
  const size_t count = std::min(head.size() / sizeof(Record), kMostRecords);
  ByteReader bytes(head);
  size_t unsound = 0;
  size_t near_steps = 0;
  size_t straight_steps = 0;
  size_t filled_slots = 0;
  size_t tiny_slots = 0;
  uint64_t last = 0;
  for (size_t i = 0; i < count; ++i) {
    const auto record = bytes.fixed<Record>();
    if (!makes_sense(record) || record.instruction < kLeastInstructionAddress) {
      ++unsound;
      continue;
    }
    const uint64_t step = record.instruction - std::exchange(last, record.instruction);
    near_steps += step + kNearBytes < 2 * kNearBytes ? 1 : 0;
    straight_steps += step != 0 && step <= kLongestInstruction ? 1 : 0;
    const auto count_slots = [&](const auto& addresses) {
      for (const uint64_t address : addresses) {
        filled_slots += address != 0 ? 1 : 0;
        tiny_slots += address != 0 && address < kLeastDataAddress ? 1 : 0;
      }
    };
    count_slots(record.reads);
    count_slots(record.writes);
  }
  if (count == 0 || unsound > count / 32 || 8 * tiny_slots > filled_slots) return false;
  if (count < kFewRecords) return head.size() % sizeof(Record) == 0 && filled_slots <= 4 * count;
  return 2 * near_steps >= count && filled_slots <= (2 * straight_steps >= count ? 4 : 2) * count;
}

template <class Record>
void read_records(Input& input, const Import& import) {
  AccessBuilder builder(
      import, {.command = {input.name()}, .time_unit = TimeUnit::kNone, .has_sizes = false});
  uint64_t instruction_bits = 0;
  uint64_t data_bits = 0;
  uint64_t sound = 0;
  uint64_t unsound = 0;
  std::string first_fault;
  std::string_view rest;
  while (builder.wants_more() && (rest = input.peek(sizeof(Record))).size() >= sizeof(Record)) {
    const auto record = ByteReader(rest).fixed<Record>();
    if (makes_sense(record)) [[likely]] {
      ++sound;
      instruction_bits |= record.instruction;
      builder.count_instructions(1);
      builder.set_instruction(record.instruction);
      // The record gives no order; an instruction that does both reads first.
      const auto add = [&](const auto& addresses, bool write) {
        for (const uint64_t address : addresses) {
          if (address != 0) builder.add(address, 1, write);
          data_bits |= address;
        }
      };
      add(record.reads, false);
      add(record.writes, true);
    } else if (unsound++ == 0) {
      first_fault =
          fmt::format("{}: expected a ChampSim record of {} bytes at offset {}, found {}",
                      input.name(), sizeof(Record), input.offset(), excerpt(rest.substr(0, 10)));
    }
    input.skip(sizeof(Record));
  }
  builder.finish();

  // With the wrong record size, some records still happen to make sense.
  constexpr uint64_t kMostDamage = 4;
  if (unsound > 1 && unsound > sound / kMostDamage) {
    throw Error(first_fault +
                "; it may be from a fork of ChampSim with another record, or of the other "
                "variant (--input-format champsim or champsim-cloudsuite)");
  }
  if (sound == 0) {
    throw Error(unsound > 0 ? first_fault : input.name() + " is too short for a ChampSim record");
  }
  if (unsound > 0) import.losses.add("damaged-record", first_fault, unsound);
  if (builder.wants_more() && !rest.empty()) {
    import.losses.add("cut-file",
                      fmt::format("{} stops {} into the record at offset {}", input.name(),
                                  counted(rest.size(), "byte"), input.offset()));
  }
  if (data_bits != 0 && data_bits >> 32 == 0 && instruction_bits >> 32 != 0) {
    import.losses.add("cut-addresses",
                      input.name() +
                          ": its data addresses were cut to 32 bits, as ChampSim's stock tracer "
                          "does, so different addresses may count as one");
  }
}

}  // namespace

std::optional<Variant> variant_of(std::string_view head) {
  if (are_instructions<StandardRecord>(head)) return Variant::kStandard;
  if (are_instructions<CloudSuiteRecord>(head)) return Variant::kCloudSuite;
  return std::nullopt;
}

void read(Input& input, Variant variant, const Import& import) {
  if (variant == Variant::kStandard) return read_records<StandardRecord>(input, import);
  read_records<CloudSuiteRecord>(input, import);
}

}  // namespace footfall::champsim
