#include "formats/ramulator/dialect.h"

#include <algorithm>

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
  explicit MemoryMode(bool shows_hex) : shows_hex_(shows_hex) {}

  ImageInfo image() const override { return {0, {}, TimeUnit::kNone, false, false}; }
  std::string_view form() const override { return "Ramulator's '0xADDRESS R' or W"; }

  Verdict read(Scanner& line, AccessBuilder& builder) override {
    uint64_t address = 0;
    if (!line.hex(address) || !line.gap()) return Verdict::kRefused;
    const std::optional<bool> write = line.at_end() ? false : take_direction(line);
    if (!write) return Verdict::kRefused;
    builder.add(address, 1, *write);
    return shows_hex_ ? Verdict::kTypical : Verdict::kPossible;
  }

  void conclude(const std::string& name, const Import& import) const override {
    import.notify(text::memory_requests_note(name));
  }

 private:
  bool shows_hex_;
};

class CpuMode final : public text::Dialect {
 public:
  CpuMode(bool is_filtered, bool has_typical_gaps)
      : is_filtered_(is_filtered), has_typical_gaps_(has_typical_gaps) {}

  ImageInfo image() const override { return {0, {}, TimeUnit::kNone, false, false}; }
  std::string_view form() const override {
    return is_filtered_ ? "Ramulator's gap, read address and perhaps write-back address, in decimal"
                        : "Ramulator's gap, address, and R or W";
  }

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
    return has_typical_gaps_ ? Verdict::kTypical : Verdict::kPossible;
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
  bool has_typical_gaps_;
};

}  // namespace

std::unique_ptr<text::Dialect> make_dialect(const text::Sample& sample) {
  size_t memory_rows = 0;
  size_t unfiltered_rows = 0;
  bool shows_hex = false;
  bool has_writebacks = false;
  std::vector<uint64_t> gaps;
  text::for_each_row(sample, [&](Scanner line) {
    Scanner as_cpu = line;
    uint64_t gap = 0;
    uint64_t number = 0;
    if (as_cpu.decimal(gap) && as_cpu.gap() && as_cpu.number(number) && as_cpu.gap()) {
      gaps.push_back(gap);
      has_writebacks |= as_cpu.number(number) && number > kMaxAccessBytes;
      unfiltered_rows += take_direction(as_cpu).has_value() ? 1 : 0;
    } else if (const text::Spelling spelling = text::spelling_of(line.word());
               spelling < text::Spelling::kScientific) {
      ++memory_rows;
      shows_hex |= spelling != text::Spelling::kDigits;
    }
  });
  if (gaps.empty() || memory_rows > gaps.size()) return std::make_unique<MemoryMode>(shows_hex);

  // Gaps that never fall may be timestamps, and those that stay small may be Dinero's labels.
  const bool is_filtered = 2 * unfiltered_rows < gaps.size();
  constexpr uint64_t kLastDineroLabel = 5;
  const bool is_typical = is_filtered ? has_writebacks || std::ranges::max(gaps) > kLastDineroLabel
                                      : !std::ranges::is_sorted(gaps);
  return std::make_unique<CpuMode>(is_filtered, is_typical);
}

}  // namespace footfall::ramulator
