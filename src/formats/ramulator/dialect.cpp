#include "formats/ramulator/dialect.h"

#include <algorithm>
#include <set>

#include "formats/text/evidence.h"
#include "formats/text/fields.h"

namespace footfall::ramulator {

namespace {

using text::Scanner;
using text::Verdict;

// Takes the last word of a line. Says whether it is a write.
[[gnu::always_inline]] inline std::optional<bool> take_direction(Scanner& line) {
  const std::string_view word = line.word();
  // Reads and writes come at random, so nothing branches on which it is.
  if (word.size() == 1 && (word[0] == 'R') != (word[0] == 'W') && line.at_end())
    return word[0] == 'W';
  const std::optional<text::Operation> operation = text::parse_operation(word);
  if (!operation || operation == text::Operation::kModify || word[0] < 'A' || !line.at_end())
    return std::nullopt;
  return operation == text::Operation::kWrite;
}

class MemoryMode final : public text::Dialect {
 public:
  MemoryMode(bool shows_hex, bool has_operations)
      : shows_hex_(shows_hex), has_operations_(has_operations) {}

  ImageInfo image() const override { return {0, {}, TimeUnit::kNone, false, false}; }
  std::string_view form() const override { return "Ramulator's '0xADDRESS R' or W"; }
  std::string_view column_names() const override { return "address addr op type"; }
  std::string_view doubt() const override {
    return shows_hex_ ? "" : "it would take addresses of digits alone for hex";
  }
  bool has_operations() const override { return has_operations_; }

  Verdict read(Scanner& line, AccessBuilder& builder) override {
    uint64_t address = 0;
    if (!line.hex(address) || !line.gap()) return Verdict::kRefused;
    const std::optional<bool> write = line.at_end() ? false : take_direction(line);
    if (!write) return Verdict::kRefused;
    builder.add(address, 1, *write);
    return Verdict::kTaken;
  }

  void conclude(const std::string& name, const Import& import) const override {
    import.notify(text::memory_requests_note(name));
  }

 private:
  bool shows_hex_;
  bool has_operations_;
};

class CpuMode final : public text::Dialect {
 public:
  CpuMode(bool is_filtered, std::string_view doubt) : is_filtered_(is_filtered), doubt_(doubt) {}

  ImageInfo image() const override { return {0, {}, TimeUnit::kNone, false, false}; }
  std::string_view form() const override {
    return is_filtered_ ? "Ramulator's gap, read address and perhaps write-back address, in decimal"
                        : "Ramulator's gap, address, and R or W";
  }
  std::string_view column_names() const override { return "gap bubbles address addr writeback op"; }
  std::string_view doubt() const override { return doubt_; }

  Verdict read(Scanner& line, AccessBuilder& builder) override {
    constexpr uint64_t kMostGap = uint64_t{1} << 40;
    uint64_t gap = 0;
    uint64_t address = 0;
    uint64_t written_back = 0;
    if (!line.decimal(gap) || gap > kMostGap || !line.gap() || !line.number(address) ||
        !line.gap()) {
      return Verdict::kRefused;
    }
    const bool has_writeback = is_filtered_ && line.number(written_back);
    const std::optional<bool> write = is_filtered_ ? false : take_direction(line);
    if (!write || !line.gap() || !line.at_end()) return Verdict::kRefused;
    builder.count_instructions(gap + 1);
    builder.add(address, 1, *write);
    if (has_writeback) builder.add(written_back, 1, true);
    return Verdict::kTaken;
  }

  void conclude(const std::string& name, const Import& import) const override {
    if (!is_filtered_) return;
    import.losses.add("cache-filtered",
                      name +
                          " is cache-filtered: it holds only a cache's misses and write-backs, so "
                          "its counts and reuse distances are not the program's");
  }

 private:
  bool is_filtered_;
  std::string_view doubt_;
};

// What the first rows show, of those that start with two numbers.
struct CpuRows {
  bool add(Scanner line) {
    uint64_t gap = 0;
    uint64_t address = 0;
    if (!line.decimal(gap) || !line.gap() || !line.number(address) || !line.gap()) return false;
    gaps.push_back(gap);
    addresses.push_back(address);
    if (line.number(address)) {
      addresses.push_back(address);
      has_small_writebacks |= address <= kMaxAccessBytes;
    }
    with_direction += take_direction(line).has_value() ? 1 : 0;
    return true;
  }

  bool is_filtered() const { return 2 * with_direction < gaps.size(); }

  std::string_view doubt() const {
    constexpr uint64_t kShortGap = 100;
    constexpr uint64_t kLastDineroLabel = 5;
    const auto aligned = std::ranges::count_if(
        addresses, [](uint64_t address) { return address % 4 == 0 && address > 4096; });
    if (is_filtered() && (has_small_writebacks || 10 * aligned < 9 * std::ssize(addresses)))
      return "its later columns do not look like the addresses of a cache's misses";
    if (text::look_like_times(gaps)) return "its first column never falls, and may be times";
    // Only this format has rows of two and of three numbers mixed.
    if (addresses.size() > gaps.size() && addresses.size() < 2 * gaps.size()) return {};
    const std::set<uint64_t> distinct(gaps.begin(), gaps.end());
    const uint64_t least = *distinct.begin();
    const uint64_t most = *distinct.rbegin();
    if (least > kShortGap || most <= kLastDineroLabel || most - least < distinct.size())
      return "its first column may be threads or labels, and not counts of instructions";
    return {};
  }

  std::vector<uint64_t> gaps;
  std::vector<uint64_t> addresses;  // with those of write-backs
  size_t with_direction = 0;
  bool has_small_writebacks = false;  // they are more likely sizes
};

}  // namespace

std::unique_ptr<text::Dialect> make_dialect(const text::Sample& sample) {
  CpuRows cpu;
  size_t memory_rows = 0;
  bool shows_hex = false;
  bool has_operations = false;
  text::for_each_row(sample, [&](Scanner line) {
    if (cpu.add(line)) return;
    const std::string_view address = line.word();
    if (text::spelling_of(address) > text::Spelling::kDigits) return;
    ++memory_rows;
    shows_hex |= text::shows_hex(address);
    has_operations |= take_direction(line).has_value();
  });
  if (cpu.gaps.empty() || memory_rows > cpu.gaps.size())
    return std::make_unique<MemoryMode>(shows_hex, has_operations);
  return std::make_unique<CpuMode>(cpu.is_filtered(), cpu.doubt());
}

}  // namespace footfall::ramulator
