#include "formats/pinatrace/dialect.h"

#include <set>
#include <string>

#include "base/error.h"
#include "base/text.h"
#include "formats/text/evidence.h"
#include "formats/text/fields.h"

namespace footfall::pinatrace {

namespace {

using text::Scanner;
using text::Verdict;

struct Row {
  std::optional<uint64_t> instruction;
  text::Operation operation{};
  std::string_view word;  // that names the operation
  std::string_view address;
  std::optional<uint64_t> size;
  uint64_t thread = 0;
};

// Takes a word, which here may also end at a semicolon.
std::string_view take_value(Scanner& line) {
  const std::string_view rest = line.rest();
  const std::string_view word = line.word();
  const size_t semicolon = word.find(';');
  if (semicolon != word.npos) line = Scanner(rest.substr(semicolon));
  return word.substr(0, semicolon);
}

bool take_thread(Scanner& line, uint64_t& thread) {
  line.take(';');
  line.skip_blanks();
  if (lower_case(line.rest().substr(0, 3)) != "tid") return false;
  line = Scanner(line.rest().substr(3));
  if (!line.take(':')) line.take('=');
  line.skip_blanks();
  return line.decimal(thread) && thread <= UINT32_MAX && line.gap();
}

std::optional<Row> parse(Scanner line) {
  Row row;
  // Some edits of the tool put the thread first.
  if (Scanner rest = line; rest.decimal(row.thread) && rest.take(' ') && rest.has_hex_prefix() &&
                           rest.rest().find(':') < rest.rest().find(' ') &&
                           row.thread <= UINT32_MAX) {
    line = rest;
  } else {
    row.thread = 0;
  }
  bool lacks_colon = false;
  if (uint64_t address = 0;
      line.has_hex_prefix() || line.rest().find(':') < line.rest().find(' ')) {
    if (!line.hex(address)) return std::nullopt;
    lacks_colon = !line.take(':');
    if (!line.gap() && lacks_colon) return std::nullopt;
    row.instruction = address;
  }
  const std::string_view word = line.word();
  const std::optional<text::Operation> operation = text::parse_operation(word);
  if (!operation || word[0] < 'A') return std::nullopt;
  row.operation = *operation;
  row.word = word;
  row.address = take_value(line);
  if (row.address == "(nil)") row.address = "0x0";  // how printf shows a null pointer
  if (lacks_colon && !row.address.starts_with("0x")) return std::nullopt;

  if (uint64_t size = 0; line.decimal(size)) {
    if (size == 0 || size > kMaxAccessBytes || !(line.gap() || line.rest()[0] == ';'))
      return std::nullopt;
    row.size = size;
    // The value that was read or written.
    if (line.has_hex_prefix() || line.rest().starts_with('0')) take_value(line);
  }
  if (!line.at_end() && !take_thread(line, row.thread)) return std::nullopt;
  return line.at_end() ? std::optional(row) : std::nullopt;
}

class Pinatrace final : public text::Dialect {
 public:
  explicit Pinatrace(const text::Sample& sample) {
    constexpr size_t kRowsCompared = 1024;
    size_t rows = 0;
    std::vector<uint64_t> sizes;
    std::set<uint64_t> instructions;
    std::set<std::string> addresses;
    bool has_letters = false;
    bool has_padding = false;
    bool has_small_letters = false;
    bool has_hex_sizes = false;
    bool has_hex_instructions = false;
    bool is_of_ramulator = true;
    text::for_each_row(sample, [&](Scanner line) {
      const std::optional<Row> row = parse(line);
      const text::Spelling spelling =
          row ? text::spelling_of(row->address) : text::Spelling::kNotAnAddress;
      if (!row || spelling == text::Spelling::kNotAnAddress) return;
      if (++rows <= kRowsCompared && row->instruction) {
        instructions.insert(*row->instruction);
        addresses.emplace(row->address);
      }
      if (row->size) sizes.push_back(*row->size);
      has_hex_sizes |= row->size && text::is_size_in_hex(std::to_string(*row->size));
      has_instructions_ |= row->instruction.has_value();
      has_prefixes_ |= spelling == text::Spelling::kPrefixed;
      has_letters |= spelling == text::Spelling::kHexLetters;
      has_padding |= text::shows_hex(row->address);
      has_small_letters |= row->word.size() == 1 && row->word[0] >= 'a';
      is_of_ramulator &= (row->word == "LD" || row->word == "ST") && !row->instruction;

      const std::string_view first = line.word();
      const bool has_colon = first.ends_with(':');
      is_stock_ |= has_colon && first.starts_with("0x");
      has_hex_instructions |= !has_colon || text::shows_hex(first.substr(0, first.size() - 1));
    });
    has_sizes_ = !sizes.empty() && 2 * sizes.size() >= rows;
    // In Ramulator 2's lines of LD and ST, an address without 0x is decimal.
    is_hex_ = has_letters || (has_prefixes_ && !is_of_ramulator);

    if (is_stock_) return;
    if (!has_hex_instructions) {
      doubt_ = "it would take the numbers before the colons for instructions' addresses";
    } else if (instructions.size() > 4 * addresses.size()) {
      doubt_ =
          "it would take the first column for instructions' addresses, and that has many more "
          "values than the column of data addresses";
    } else if (!has_letters && !has_prefixes_ &&
               (has_padding || (has_sizes_ && has_small_letters))) {
      // Padding is usual in hex, and "r 7000 4" may be Dinero's.
      doubt_ = "it would take addresses of digits alone for decimal";
    } else if (has_hex_sizes || !text::look_like_sizes(sizes)) {
      doubt_ = "it would take the last column for sizes in decimal, and they would be unusual ones";
    }
  }

  std::string_view column_names() const override { return "ip pc op type address addr size"; }
  std::string_view doubt() const override { return doubt_; }
  bool is_unmistakable() const override { return is_stock_; }

  ImageInfo image() const override {
    return {0, {}, TimeUnit::kNone, has_sizes_, has_instructions_};
  }

  std::string_view form() const override {
    return has_sizes_ ? "pinatrace's '0xIP: R 0xADDRESS SIZE'" : "pinatrace's '0xIP: R 0xADDRESS'";
  }

  Verdict read(Scanner& line, AccessBuilder& builder) override {
    const std::string_view whole = line.rest();
    if (is_hex_ && read_stock(line, builder)) return Verdict::kTaken;
    const std::optional<Row> row = parse(Scanner(whole));
    if (!row || (has_sizes_ && !row->size)) return Verdict::kRefused;
    Scanner number(row->address);
    const bool has_prefix = number.has_hex_prefix();
    uint64_t address = 0;
    if (!(is_hex_ ? number.hex(address) : number.number(address)) || !number.at_end()) {
      if (is_hex_ || text::spelling_of(row->address) != text::Spelling::kHexLetters)
        return Verdict::kRefused;
      throw BadData("the address " + excerpt(row->address) +
                    " is hex, but the first ones are digits alone and were read as decimal; put 0x "
                    "before them");
    }
    mixes_radixes_ |=
        is_hex_ && has_prefixes_ && !has_prefix && address > 9 && text::parse_decimal(row->address);
    builder.set_thread(static_cast<ThreadId>(row->thread));
    builder.set_instruction(row->instruction.value_or(0));
    const auto size = static_cast<uint32_t>(row->size.value_or(1));
    builder.add(address, size, row->operation == text::Operation::kWrite);
    if (row->operation == text::Operation::kModify) builder.add(address, size, true);
    return Verdict::kTaken;
  }

  void conclude(const std::string& name, const Import& import) const override {
    if (!mixes_radixes_) return;
    import.losses.add("guessed-radix",
                      name + ": addresses of digits alone were read as hex, like those with 0x");
  }

 private:
  // The fast way, for a line as the two stock tools print it.
  [[gnu::flatten]] bool read_stock(Scanner& line, AccessBuilder& builder) const {
    uint64_t instruction = 0;
    uint64_t address = 0;
    uint64_t size = 1;
    uint64_t value = 0;
    if (!line.hex(instruction) || !line.take(':') || !line.take(' ') || line.at_end()) return false;
    const bool write = line.rest()[0] == 'W';
    if (write == (line.rest()[0] == 'R')) return false;
    line.skip(1);
    if (!line.gap() || !line.has_hex_prefix() || !line.hex(address) || !line.gap()) return false;
    if (has_sizes_ && !(line.decimal(size) && size - 1 < kMaxAccessBytes && line.gap()))
      return false;
    if (has_sizes_ && line.has_hex_prefix()) line.hex(value);
    if (!line.at_end()) return false;
    builder.set_thread(0);
    builder.set_instruction(instruction);
    builder.add(address, size, write);
    return true;
  }

  std::string_view doubt_;
  bool is_stock_ = false;
  bool has_sizes_ = false;
  bool has_instructions_ = false;
  bool is_hex_ = false;
  bool has_prefixes_ = false;
  bool mixes_radixes_ = false;
};

}  // namespace

std::unique_ptr<text::Dialect> make_dialect(const text::Sample& sample) {
  return std::make_unique<Pinatrace>(sample);
}

}  // namespace footfall::pinatrace
