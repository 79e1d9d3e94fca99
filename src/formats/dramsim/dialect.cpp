#include "formats/dramsim/dialect.h"

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "formats/text/fields.h"

namespace footfall::dramsim {

namespace {

using text::Scanner;
using text::Verdict;

constexpr std::array<std::string_view, 4> kWrites = {"WRITE", "write", "P_MEM_WR", "BOFF"};
constexpr std::array<std::string_view, 6> kReads = {"READ",    "read",   "P_MEM_RD",
                                                    "P_FETCH", "IFETCH", "P_LOCK_RD"};

class Dramsim final : public text::Dialect {
 public:
  explicit Dramsim(const text::Sample& sample) {
    std::vector<uint64_t> numbers;
    text::for_each_row(sample, [&](Scanner line) {
      constexpr uint64_t kLargestUsualSize = 64;
      line.word();
      line.word();
      uint64_t last = 0;
      if (!line.decimal(last)) return;
      shows_cycles_ |= last > kLargestUsualSize || !std::has_single_bit(last);
      numbers.push_back(last);
    });
    only_grows_ =
        std::ranges::is_sorted(numbers) && numbers.size() > 2 && numbers[0] < numbers.back();
  }

  ImageInfo image() const override { return {0, {}, TimeUnit::kCycles, false, false}; }
  std::string_view form() const override { return "DRAMsim3's '0xADDRESS READ CYCLE' or WRITE"; }

  Verdict read(Scanner& line, AccessBuilder& builder) override {
    uint64_t address = 0;
    uint64_t cycle = 0;
    if (!line.hex(address) || !line.gap()) return Verdict::kRefused;
    const std::string_view word = line.word();
    if (word.empty() || word[0] < 'A' || !line.decimal(cycle) || !line.gap() || !line.at_end()) {
      return Verdict::kRefused;
    }
    bool write = std::ranges::count(kWrites, word) > 0;
    const bool is_known = write || std::ranges::count(kReads, word) > 0;
    if (!is_known) [[unlikely]] {
      // DRAMsim3 would read for "Write" too, which cannot be what its author meant.
      const std::optional<text::Operation> operation = text::parse_operation(word);
      write = operation == text::Operation::kWrite;
      if (!write && operation != text::Operation::kRead && unknown_words_++ == 0)
        first_unknown_ = word;
    }
    builder.set_time(cycle);
    builder.add(address, 1, write);
    return shows_cycles_ && (only_grows_ || is_known || word.size() > 1) ? Verdict::kTypical
                                                                         : Verdict::kPossible;
  }

  void conclude(const std::string& name, const Import& import) const override {
    import.notify(text::memory_requests_note(name));
    if (unknown_words_ == 0) return;
    import.losses.add("guessed-operation",
                      name + ": an operation such as " + excerpt(first_unknown_) +
                          " counts as a read, as in DRAMsim3",
                      unknown_words_);
  }

 private:
  bool shows_cycles_ = false;  // the last column is not access sizes
  bool only_grows_ = false;
  uint64_t unknown_words_ = 0;
  std::string first_unknown_;
};

}  // namespace

std::unique_ptr<text::Dialect> make_dialect(const text::Sample& sample) {
  return std::make_unique<Dramsim>(sample);
}

}  // namespace footfall::dramsim
