#include "formats/din/dialect.h"

#include "formats/text/evidence.h"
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

// What the first rows show of their format.
struct DinRows {
  void add(Scanner line) {
    const std::string_view label = line.word();
    const std::string_view address = line.word();
    if (label.size() != 1 || text::spelling_of(address) > text::Spelling::kDigits) return;
    shows_hex |= text::shows_hex(address);
    has_fetches |= label == "2" || label == "i" || label == "I";
    if (label[0] > '9') {
      ++extended;
      has_capitals |= label[0] < 'a';
      const std::string_view size = line.word();
      has_decimal_sizes |= text::is_size_in_decimal(size);
      has_long_sizes |= size.size() > 1;
      if (kLetters.find(static_cast<char>(label[0] | 0x20)) <= kWrite)
        sizes.push_back(text::parse_hex(text::without_hex_prefix(size)).value_or(0));
    } else {
      ++traditional;
      rare_labels += label[0] > '2' ? 1 : 0;
    }
    longer += text::spelling_of(line.word()) != text::Spelling::kNotAnAddress ? 1 : 0;
  }

  bool is_extended() const { return extended > traditional; }

  std::string_view doubt() const {
    if (2 * longer > traditional + extended) return "it would leave out their last columns";
    if (!shows_hex) return "it would take addresses of digits alone for hex";
    if (!is_extended()) {
      const bool has_other_labels = traditional > 4 && 4 * rare_labels > traditional;
      return has_other_labels ? "many of its labels would be neither reads, writes nor fetches"
                              : "";
    }
    if (has_decimal_sizes || (has_capitals && !has_fetches) || !text::look_like_sizes(sizes))
      return "it would take the last column for sizes in hex";
    return {};
  }

  size_t traditional = 0;
  size_t extended = 0;
  size_t rare_labels = 0;
  size_t longer = 0;  // with a number after Dinero's own
  std::vector<uint64_t> sizes;
  bool shows_hex = false;
  bool has_fetches = false;
  bool has_capitals = false;
  bool has_decimal_sizes = false;
  bool has_long_sizes = false;  // of several digits, which show their radix
};

class Din final : public text::Dialect {
 public:
  explicit Din(const text::Sample& sample) {
    text::for_each_row(sample, [&](Scanner line) { rows_.add(line); });
    is_extended_ = rows_.is_extended();
  }

  std::string_view column_names() const override { return "label type op address addr size"; }
  std::string_view doubt() const override { return rows_.doubt(); }

  ImageInfo image() const override {
    return {0, {}, TimeUnit::kNone, is_extended_, rows_.has_fetches};
  }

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
      has_decimal_size_ |= size == 0x16 || size == 0x32 || size == 0x64;
      builder.add(address, size, kind == kWrite);
    }
    return Verdict::kTaken;
  }

  void conclude(const std::string& name, const Import& import) const override {
    if (has_decimal_size_ && !rows_.has_long_sizes) {
      import.losses.add("guessed-radix",
                        name +
                            ": a size of 16, 32 or 64 was read as hex, as Dinero's are; if sizes "
                            "are decimal, use --input-format pinatrace");
    }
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
  DinRows rows_;
  bool is_extended_ = false;
  bool has_decimal_size_ = false;
  uint64_t flushes_ = 0;
  uint64_t unknown_kinds_ = 0;
};

}  // namespace

std::unique_ptr<text::Dialect> make_dialect(const text::Sample& sample) {
  return std::make_unique<Din>(sample);
}

}  // namespace footfall::din
