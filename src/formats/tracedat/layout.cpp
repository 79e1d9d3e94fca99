#include "formats/tracedat/layout.h"

#include <fmt/format.h>
#include <zlib.h>
#include <zstd.h>

#include <set>
#include <sstream>

#include "base/text.h"

namespace footfall::tracedat {

namespace {

using perf::ended_text;
using perf::Fields;

constexpr uint64_t kMostPartBytes = 256 << 20;
constexpr size_t kLabelBytes = 10;

enum Option : uint16_t {
  kDone = 0,
  kDate = 1,
  kBuffer = 3,
  kClock = 4,
  kSystemName = 5,
  kOffset = 7,
  kTimeShift = 12,
  kTicks = 14,
  kPageLayout = 16,
  kOwnFormats = 17,
  kSystems = 18,
};

std::string bytes_at(const Input& input, uint64_t offset, uint64_t count) {
  std::string bytes = input.read_at(offset, std::min(count, kMostPartBytes));
  if (bytes.size() < count)
    throw BadData(fmt::format("its part at offset {} runs past its end", offset));
  return bytes;
}

// From "local [mono] x86-tsc", or from the name alone.
std::string chosen_clock(std::string_view text) {
  text.remove_prefix(text.find('[') + 1);
  return std::string(text.substr(0, text.find_first_of("]\n")));
}

class LayoutReader {
 public:
  explicit LayoutReader(const Input& input) : input_(input) {}

  // False if `head` has to be longer.
  bool read(std::string_view head, bool is_all) {
    Fields fields = layout.tracepoints.read_start(head);
    const std::string& version = layout.tracepoints.version;
    if (version == "7") {
      read_sections(fields);
      return true;
    }
    if (version != "6") throw BadData("it is of version " + excerpt(version) + ", not 6 or 7");
    try {
      read_in_order(fields);
    } catch (const BadData&) {
      if (is_all) throw;
      return false;
    }
    tables_.emplace_back(head.size() - fields.rest().size(), "");
    for (const auto& [offset, name] : tables_) read_table(offset, name);
    return true;
  }

  Layout layout;

 private:
  Fields fields_of(std::string_view bytes) const { return {bytes, layout.tracepoints.is_swapped}; }

  void read_in_order(Fields& fields) {
    layout.tracepoints.read_page_layout(fields);
    layout.tracepoints.read_formats(fields);
    layout.tracepoints.read_systems(fields);
    fields.bytes(fields.u32());  // the kernel's symbols
    fields.bytes(fields.u32());  // printk's formats
    fields.bytes(fields.u64());  // the names of threads
    cpus_ = fields.u32();
    if (Fields(fields).padded_text(kLabelBytes) != "options  ") return;
    fields.bytes(kLabelBytes);
    for (uint16_t option = 0; (option = fields.u16()) != kDone;) {
      Fields value = fields_of(fields.bytes(fields.u32()));
      if (option == kBuffer) {
        const uint64_t offset = value.u64();
        tables_.emplace_back(offset, value.last_text());
      }
      take_fact(option, value);
    }
  }

  void read_table(uint64_t offset, const std::string& name) {
    constexpr uint64_t kMostClockBytes = 1024;
    const std::string bytes = input_.read_at(
        offset, std::min(kLabelBytes + cpus_ * 16 + kMostClockBytes, kMostPartBytes));
    Fields fields = fields_of(bytes);
    if (fields.padded_text(kLabelBytes) != "flyrecord")
      throw BadData("it holds a tracer's text, and no events");
    Buffer buffer{name, "", layout.tracepoints.page_bytes};
    for (uint32_t cpu = 0; cpu < cpus_; ++cpu)
      buffer.cpus.push_back({cpu, fields.u64(), fields.u64()});
    const uint64_t clock_bytes = has_clock_ && !fields.empty() ? fields.u64() : 0;
    if (clock_bytes <= fields.rest().size())
      buffer.clock = chosen_clock(fields.padded_text(clock_bytes));
    layout.buffers.push_back(std::move(buffer));
  }

  void take_fact(uint16_t option, Fields value) {
    has_clock_ |= option == kClock;
    if (option == kSystemName) {
      std::string system;
      std::string architecture;
      std::istringstream(std::string(value.last_text())) >> system >> layout.host >>
          layout.kernel_release >> architecture;
      layout.tracepoints.system_calls = perf::SystemCallNames(architecture);
    }
    if (option == kDate) layout.clock.read_date(value);
    if (option == kOffset) layout.clock.read_offset(value);
    if (option == kTimeShift) layout.clock.read_time_shift(value);
    if (option == kTicks) layout.clock.read_tick_rate(value);
  }

  // Whether it is compressed, and its size. It moves `offset` on to its content.
  std::pair<bool, uint64_t> enter_section(uint64_t& offset) const {
    const std::string header = bytes_at(input_, offset, 16);
    offset += header.size();
    Fields fields = fields_of(header);
    fields.u16();
    const bool is_compressed = (fields.u16() & 1) != 0;
    fields.u32();
    return {is_compressed, fields.u64()};
  }

  std::string section(uint64_t offset) const {
    const auto [is_compressed, bytes] = enter_section(offset);
    return is_compressed ? read_compressed(input_, layout, offset)
                         : bytes_at(input_, offset, bytes);
  }

  void read_sections(Fields fields) {
    layout.compression = ended_text(fields);
    ended_text(fields);
    std::set<uint64_t> seen;
    for (uint64_t next = fields.u64(); next != 0 && seen.insert(next).second;) {
      const std::string bytes = section(next);
      for (Fields options = fields_of(bytes);;) {
        const uint16_t option = options.u16();
        Fields value = fields_of(options.bytes(options.u32()));
        if (option == kDone) {
          next = value.u64();
          break;
        }
        take_option(option, value);
      }
    }
  }

  void take_option(uint16_t option, Fields value) {
    take_fact(option, value);
    if (option == kBuffer) {
      uint64_t offset = value.u64();
      Buffer buffer{std::string(ended_text(value)), chosen_clock(ended_text(value)), value.u32(),
                    enter_section(offset).first};
      for (uint32_t left = value.u32(); left > 0; --left)
        buffer.cpus.push_back({value.u32(), value.u64(), value.u64()});
      layout.buffers.push_back(std::move(buffer));
    } else if (option >= kPageLayout && option <= kSystems) {
      const std::string bytes = section(value.u64());
      Fields fields = fields_of(bytes);
      if (option == kPageLayout) layout.tracepoints.read_page_layout(fields);
      if (option == kOwnFormats) layout.tracepoints.read_formats(fields);
      if (option == kSystems) layout.tracepoints.read_systems(fields);
    }
  }

  const Input& input_;
  uint64_t cpus_ = 0;
  bool has_clock_ = false;
  std::vector<std::pair<uint64_t, std::string>> tables_;  // of version 6, with their buffers' names
};

}  // namespace

// Version 6 does not say how long its head is.
Layout read_layout(const Input& input) {
  for (uint64_t wanted = 4 << 20;; wanted *= 4) {
    const std::string head = input.read_at(0, wanted);
    LayoutReader reader(input);
    if (reader.read(head, head.size() < wanted || wanted >= kMostPartBytes))
      return std::move(reader.layout);
  }
}

std::string read_compressed(const Input& input, const Layout& layout, uint64_t& offset) {
  const std::string sizes = bytes_at(input, offset, 8);
  Fields fields(sizes, layout.tracepoints.is_swapped);
  const std::string packed = bytes_at(input, offset + sizes.size(), fields.u32());
  const uint32_t size = fields.u32();
  std::string bytes(std::min<uint64_t>(size, kMostPartBytes), '\0');
  uLongf filled = bytes.size();
  if (layout.compression == "zstd") {
    filled = ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size());
  } else if (layout.compression != "zlib") {
    throw BadData("it is compressed with " + excerpt(layout.compression) + ", not zstd or zlib");
  } else if (uncompress(reinterpret_cast<Bytef*>(bytes.data()), &filled,
                        reinterpret_cast<const Bytef*>(packed.data()), packed.size()) != Z_OK) {
    filled = 0;
  }
  if (filled != size)
    throw BadData(fmt::format("its compressed part at offset {} is damaged", offset));
  offset += sizes.size() + packed.size();
  return bytes;
}

}  // namespace footfall::tracedat
