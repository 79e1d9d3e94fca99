#include "formats/din/dialect.h"

#include "formats/text/fields.h"

namespace footfall::din {

namespace {

using text::Scanner;
using text::Verdict;

// Traditional labels are indexes into this.
enum Kind : size_t { kRead, kWrite, kFetch, kOtherRead, kCopyBack, kInvalidate };
constexpr std::string_view kLetters = "rwimcv";

bool names_direction(Scanner line) {
  const std::string_view word = line.word();
  const std::string_view next = line.word();
  return word[0] >= 'A' && text::parse_operation(word) &&
         (word.size() == 1 || (!next.empty() && next[0] <= '9'));
}

class Din final : public text::Dialect {
 public:
  explicit Din(const text::Sample& sample) {
    size_t traditional = 0;
    size_t extended = 0;
    text::for_each_row(sample, [&](Scanner line) {
      const std::string_view label = line.word();
      if (label.size() != 1) return;
      ++(label[0] > '9' ? extended : traditional);
      const std::string_view address = line.word();
      shows_hex_ |= (address.size() > 1 && address[0] == '0') ||
                    address.find_first_of("abcdefABCDEF") != address.npos;
      has_fetches_ |= label == "2" || label == "i" || label == "I";
    });
    is_extended_ = extended > traditional;
  }

  ImageInfo image() const override { return {0, {}, TimeUnit::kNone, is_extended_, has_fetches_}; }

  std::string_view form() const override {
    return is_extended_ ? "Dinero's r, w, i, m, c or v, an address and a size"
                        : "Dinero's label from 0 to 5 and an address";
  }

  Verdict read(Scanner& line, AccessBuilder& builder) override {
    const char label = line.rest()[0];
    const size_t kind = is_extended_ ? kLetters.find(static_cast<char>(label | 0x20)) : label - '0';
    uint64_t address = 0;
    uint64_t size = 1;
    if (kind > kInvalidate || !line.take(label) || !line.gap() || !line.hex(address) ||
        !line.gap() || (is_extended_ && !(line.hex(size) && line.gap()))) {
      return Verdict::kRefused;
    }
    // Dinero ignores what follows, but a direction there shows a table of another kind.
    if (!line.at_end() && names_direction(line)) [[unlikely]] {
      return Verdict::kRefused;
    }
    if (kind == kFetch) {
      builder.count_instructions(1);
      builder.set_instruction(address);
    } else if (kind >= kCopyBack) {
      ++flushes_;
    } else {
      if (size == 0 || size > kMaxAccessBytes) return Verdict::kRefused;
      unknown_kinds_ += kind == kOtherRead && !is_extended_ ? 1 : 0;
      builder.add(address, size, kind == kWrite);
    }
    const bool is_typical = line.at_end() && (is_extended_ ? label >= 'a' : shows_hex_);
    return is_typical ? Verdict::kTypical : Verdict::kPossible;
  }

  void conclude(const std::string& name, const Import& import) const override {
    if (flushes_ > 0) {
      import.losses.add("ignored-flush", name + ": a line that flushes the cache is not simulated",
                        flushes_);
    }
    if (unknown_kinds_ > 0) {
      import.losses.add(
          "guessed-operation",
          name + ": an access with label 3, of unknown kind, counts as a read, as in Dinero",
          unknown_kinds_);
    }
  }

 private:
  bool is_extended_ = false;
  bool shows_hex_ = false;
  bool has_fetches_ = false;
  uint64_t flushes_ = 0;
  uint64_t unknown_kinds_ = 0;
};

}  // namespace

std::unique_ptr<text::Dialect> make_dialect(const text::Sample& sample) {
  return std::make_unique<Din>(sample);
}

}  // namespace footfall::din
