#include "formats/pinatrace/dialect.h"

#include "base/error.h"
#include "base/text.h"
#include "formats/text/fields.h"

namespace footfall::pinatrace {

namespace {

using text::Scanner;
using text::Verdict;

struct Row {
  std::optional<uint64_t> instruction;
  text::Operation operation{};
  bool is_upper_case = false;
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
  row.is_upper_case = word[0] < 'a';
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
    size_t rows = 0;
    size_t sized_rows = 0;
    text::for_each_row(sample, [&](Scanner line) {
      const std::optional<Row> row = parse(line);
      const text::Spelling spelling =
          row ? text::spelling_of(row->address) : text::Spelling::kNotAnAddress;
      if (!row || spelling == text::Spelling::kNotAnAddress) return;
      ++rows;
      sized_rows += row->size ? 1 : 0;
      has_instructions_ |= row->instruction.has_value();
      has_prefixes_ |= spelling == text::Spelling::kPrefixed;
      is_hex_ |= spelling == text::Spelling::kHexLetters || spelling == text::Spelling::kPrefixed;
    });
    has_sizes_ = sized_rows > 0 && 2 * sized_rows >= rows;
  }

  ImageInfo image() const override {
    return {0, {}, TimeUnit::kNone, has_sizes_, has_instructions_};
  }

  std::string_view form() const override {
    return has_sizes_ ? "pinatrace's '0xIP: R 0xADDRESS SIZE'" : "pinatrace's '0xIP: R 0xADDRESS'";
  }

  Verdict read(Scanner& line, AccessBuilder& builder) override {
    const std::string_view whole = line.rest();
    if (is_hex_ && read_stock(line, builder)) return Verdict::kTypical;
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
        has_prefixes_ && !has_prefix && address > 9 && text::parse_decimal(row->address);
    builder.set_thread(static_cast<ThreadId>(row->thread));
    builder.set_instruction(row->instruction.value_or(0));
    const auto size = static_cast<uint32_t>(row->size.value_or(1));
    builder.add(address, size, row->operation == text::Operation::kWrite);
    if (row->operation == text::Operation::kModify) builder.add(address, size, true);
    // "r 7f00 10" is Dinero's, whose sizes are hex.
    const bool is_typical =
        row->instruction || !row->size || (row->is_upper_case && (has_prefix || !is_hex_));
    return is_typical ? Verdict::kTypical : Verdict::kPossible;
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
