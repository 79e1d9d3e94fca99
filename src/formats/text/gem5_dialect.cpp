#include "formats/text/gem5_dialect.h"

#include <array>
#include <optional>

#include "base/text.h"
#include "formats/text/evidence.h"
#include "formats/text/fields.h"

namespace footfall::gem5 {

namespace {

using text::Scanner;
using text::Verdict;

// INST_FETCH, PREFETCH and PF_EXCLUSIVE, of gem5's Request::Flags.
constexpr uint64_t kFetchOrPrefetch = 0x100 | 0x1000000 | 0x2000000;

struct Packet {
  char command = 0;
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t flags = 0;
  uint64_t tick = 0;
  uint64_t instruction = 0;
};

bool take_separator(Scanner& line) { return line.take(',') || line.gap(); }

// gem5 writes a requestor or a pc only together with the flags, so the number of values tells
// which they are.
std::optional<Packet> take_packet(Scanner& line) {
  uint64_t requestor = 0;
  const bool has_requestor = line.decimal(requestor);
  if ((has_requestor && !take_separator(line)) || line.at_end()) return std::nullopt;
  const char command = line.rest()[0];
  line.skip(1);
  if ((command != 'r' && command != 'w' && command != 'u') || !take_separator(line))
    return std::nullopt;
  std::array<uint64_t, 5> values{};
  size_t count = 0;
  for (; !line.at_end(); ++count) {
    if (count == values.size() || !line.decimal(values[count]) || !take_separator(line))
      return std::nullopt;
  }
  if (count < (has_requestor ? 4U : 3U) || values[1] > kMaxAccessBytes) return std::nullopt;
  if (count == 3) return Packet{command, values[0], values[1], 0, values[2]};
  return Packet{command, values[0], values[1], values[2], values[3], values[4]};
}

class Packets final : public text::Dialect {
 public:
  explicit Packets(const text::Sample& sample) {
    std::vector<uint64_t> sizes;
    std::vector<uint64_t> ticks;
    text::for_each_row(sample, [&](Scanner line) {
      const std::optional<Packet> packet = take_packet(line);
      if (!packet) return;
      sizes.push_back(packet->size);
      ticks.push_back(packet->tick);
      has_instructions_ |= packet->instruction != 0;
    });
    if (!text::look_like_sizes(sizes)) doubt_ = "its sizes would be unusual ones";
    if (!text::look_like_times(ticks) || (ticks.size() > 1 && ticks.front() == ticks.back()))
      doubt_ = "its ticks would not rise";
  }

  ImageInfo image() const override { return {0, {}, TimeUnit::kCycles, true, has_instructions_}; }
  std::string_view form() const override { return "gem5's 'r,ADDRESS,SIZE,TICK', in decimal"; }
  std::string_view column_names() const override { return "id cmd addr size flags tick pc"; }
  std::string_view doubt() const override { return doubt_; }

  Verdict read(Scanner& line, AccessBuilder& builder) override {
    const std::optional<Packet> packet = take_packet(line);
    if (!packet) return Verdict::kRefused;
    if ((packet->flags & kFetchOrPrefetch) != 0 || packet->size == 0) {
      ++left_out_;
      return Verdict::kTaken;
    }
    unknown_commands_ += packet->command == 'u' ? 1 : 0;
    builder.set_time(packet->tick);
    builder.set_instruction(packet->instruction);
    builder.add(packet->address, static_cast<uint32_t>(packet->size), packet->command == 'w');
    return Verdict::kTaken;
  }

  void conclude(const std::string& name, const Import& import) const override {
    import.notify(text::memory_requests_note(name));
    if (left_out_ > 0) {
      import.notify(name + ": left out " + counted(left_out_, "packet") +
                    "; instruction fetches, prefetches and empty packets are not accesses");
    }
    if (unknown_commands_ == 0) return;
    import.losses.add("guessed-operation",
                      name +
                          ": a packet marked u counts as a read; gem5's decoder marks all but "
                          "ReadReq and WriteReq so, a cache's write-backs among them",
                      unknown_commands_);
  }

 private:
  std::string_view doubt_;
  bool has_instructions_ = false;
  uint64_t left_out_ = 0;
  uint64_t unknown_commands_ = 0;
};

}  // namespace

std::unique_ptr<text::Dialect> make_dialect(const text::Sample& sample) {
  return std::make_unique<Packets>(sample);
}

}  // namespace footfall::gem5
