#include "formats/dramsim/dialect.h"

#include <algorithm>

#include "base/text.h"
#include "formats/text/evidence.h"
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
    std::vector<uint64_t> cycles;
    size_t known_words = 0;
    bool has_own_words = false;
    bool shows_hex = false;
    text::for_each_row(sample, [&](Scanner line) {
      const std::string_view address = line.word();
      const std::string_view word = line.word();
      uint64_t cycle = 0;
      if (text::spelling_of(address) > text::Spelling::kDigits || !line.decimal(cycle)) return;
      cycles.push_back(cycle);
      shows_hex |= text::shows_hex(address);
      const bool is_common = text::parse_operation(word).has_value();
      const bool is_own =
          !is_common && std::ranges::count(kWrites, word) + std::ranges::count(kReads, word) > 0;
      known_words += is_common || is_own ? 1 : 0;
      has_own_words |= is_own;
    });
    if (has_own_words || cycles.empty()) return;
    const bool may_be_one_size = cycles.size() > 1 && cycles[0] == cycles.back() &&
                                 cycles[0] != 0 && cycles[0] <= kMaxAccessBytes;
    if (2 * known_words < cycles.size()) {
      doubt_ = "its operations would be words that it does not know";
    } else if (!shows_hex) {
      doubt_ = "it would take addresses of digits alone for hex";
    } else if (may_be_one_size || text::look_like_sizes(cycles) || !text::look_like_times(cycles)) {
      doubt_ = "its last column would be cycles, and does not rise as they do";
    }
  }

  std::string_view column_names() const override { return "address addr op operation type cycle"; }
  std::string_view doubt() const override { return doubt_; }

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
    return Verdict::kTaken;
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
  std::string_view doubt_;
  uint64_t unknown_words_ = 0;
  std::string first_unknown_;
};

}  // namespace

std::unique_ptr<text::Dialect> make_dialect(const text::Sample& sample) {
  return std::make_unique<Dramsim>(sample);
}

}  // namespace footfall::dramsim
