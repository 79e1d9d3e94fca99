#include "formats/text/fields.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/text.h"
#include "formats/text/scanner.h"

namespace footfall::text {

namespace {

constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";  // where files were joined

bool is_blank(char c) { return c == ' ' || c == '\t'; }

// These start like a comment, and are a cell.
bool is_spreadsheet_error(std::string_view text) {
  constexpr std::array<std::string_view, 7> kErrors = {"#N/A",    "#REF!",  "#VALUE!", "#NUM!",
                                                       "#DIV/0!", "#NAME?", "#NULL!"};
  return std::ranges::any_of(kErrors,
                             [&](std::string_view error) { return text.starts_with(error); });
}

// The position of the quote that closes the one at `open`, passing over doubled ones.
size_t closing_quote(std::string_view line, size_t open) {
  size_t at = line.find(line[open], open + 1);
  while (at != line.npos && at + 1 < line.size() && line[at + 1] == line[open]) {
    at = line.find(line[open], at + 2);
  }
  return at;
}

}  // namespace

char delimiter_in(std::string_view line) {
  for (const char delimiter : {';', '|', '\t', ','}) {
    if (line.find(delimiter) != line.npos) return delimiter;
  }
  return kBlanks;
}

std::string_view trim_cell(std::string_view cell) {
  for (size_t size = 0; size != cell.size();) {
    size = cell.size();
    if (size > 0 && static_cast<signed char>(cell.front()) > ' ' &&
        static_cast<signed char>(cell.back()) > ' ') {
      break;
    }
    cell = trim(cell);
    if (cell.starts_with(kByteOrderMark)) cell.remove_prefix(kByteOrderMark.size());
    if (cell.starts_with(kNoBreakSpace)) cell.remove_prefix(kNoBreakSpace.size());
    if (cell.ends_with(kNoBreakSpace)) cell.remove_suffix(kNoBreakSpace.size());
  }
  return cell;
}

void split_cells(std::string_view line, char delimiter, std::vector<std::string_view>& cells) {
  cells.clear();
  const char other_delimiter = delimiter == kBlanks ? '\t' : delimiter;
  const auto ends_cell = [&](char c) { return c == delimiter || c == other_delimiter || c == '#'; };
  for (size_t at = 0; at < line.size(); ++at) {
    while (at < line.size() && is_blank(line[at]) && (delimiter != '\t' || line[at] == ' ')) ++at;
    if (at == line.size()) break;
    const size_t start = at;
    const size_t close = line[at] == '"' || line[at] == '\'' ? closing_quote(line, at) : line.npos;
    if (close != line.npos) at = close + 1;
    if (at < line.size() && line[at] == '#' && is_spreadsheet_error(line.substr(at))) ++at;
    while (at < line.size() && !ends_cell(line[at])) ++at;

    std::string_view cell = trim_cell(line.substr(start, at - start));
    if (close != line.npos && cell.size() == close + 1 - start) {
      cell = trim_cell(cell.substr(1, cell.size() - 2));
    }
    cells.push_back(cell);
    if (at < line.size() && line[at] == '#') break;
  }
  // DOS ends a file with Ctrl-Z.
  while (!cells.empty() && (cells.back().empty() || cells.back() == "\x1a")) cells.pop_back();
}

std::optional<Operation> parse_operation(std::string_view cell) {
  // Reads and writes come at random, so nothing branches on which a letter is.
  static constexpr auto kByLetter = [] {
    std::array<std::optional<Operation>, 256> table{};
    for (const uint8_t letter : {'R', 'r', 'L', 'l', '0'}) table[letter] = Operation::kRead;
    for (const uint8_t letter : {'W', 'w', 'S', 's', '1'}) table[letter] = Operation::kWrite;
    table['M'] = table['m'] = Operation::kModify;
    return table;
  }();
  if (cell.size() == 1) return kByLetter[static_cast<uint8_t>(cell[0])];
  const std::string word = lower_case(cell);
  if (word == "read" || word == "load" || word == "rd" || word == "ld" || word == "false")
    return Operation::kRead;
  if (word == "write" || word == "store" || word == "wr" || word == "st" || word == "true")
    return Operation::kWrite;
  if (word == "modify" || word == "rmw") return Operation::kModify;
  if (const std::optional<uint64_t> number = parse_decimal(cell); number && *number <= 1) {
    return *number == 0 ? Operation::kRead : Operation::kWrite;
  }
  return std::nullopt;
}

std::optional<bool> parse_outcome(std::string_view cell) {
  const std::string word = lower_case(cell);
  if (word == "miss" || word == "m" || word == "1") return true;
  if (word == "hit" || word == "h" || word == "0") return false;
  return std::nullopt;
}

std::string plain_name(std::string_view cell) {
  std::string name = lower_case(cell.substr(0, cell.find_first_of("([")));
  std::erase_if(name, [](unsigned char c) { return std::isalnum(c) == 0; });
  return name;
}

std::string_view without_hex_prefix(std::string_view cell) {
  while (cell.size() >= 2 && cell[0] == '0' && (cell[1] | 0x20) == 'x') cell.remove_prefix(2);
  return cell;
}

std::optional<uint64_t> parse_hex(std::string_view digits) {
  while (digits.size() > 16 && digits[0] == '0') digits.remove_prefix(1);
  uint64_t value = 0;
  uint8_t worst = 0;
  for (const char c : digits) {
    const uint8_t digit = kHexDigits[static_cast<uint8_t>(c)];
    worst |= digit;
    value = value << 4 | digit;
  }
  if (digits.empty() || digits.size() > 16 || worst > 15) return std::nullopt;
  return value;
}

std::optional<uint64_t> parse_decimal(std::string_view cell) {
  uint64_t value = 0;
  const char* const end = cell.data() + cell.size();
  const auto [stop, error] = std::from_chars(cell.data(), end, value);
  if (error != std::errc{}) return std::nullopt;
  if (stop == end) return value;
  // "1,000" and "1.000" may be a thousand.
  const std::string_view rest(stop, end);
  const bool is_whole = (rest[0] == '.' || rest[0] == ',') && rest.size() != 4 &&
                        rest.find_first_not_of('0', 1) == rest.npos;
  return is_whole && value < uint64_t{1} << 53 ? std::optional(value) : std::nullopt;
}

Spelling spelling_of(std::string_view cell) {
  const std::string_view digits = without_hex_prefix(cell);
  if (digits.size() < cell.size())
    return parse_hex(digits) ? Spelling::kPrefixed : Spelling::kNotAnAddress;
  if (parse_decimal(cell)) return Spelling::kDigits;
  if (parse_hex(cell)) return Spelling::kHexLetters;
  const bool is_number = cell.find_first_not_of("0123456789.,eE+") == cell.npos;
  return is_number && cell.find_first_of("eE") != cell.npos ? Spelling::kScientific
                                                            : Spelling::kNotAnAddress;
}

bool holds_an_address(std::string_view line) {
  constexpr std::string_view kBreaks = " \t,;|:\"'";
  for (size_t start = 0; (start = line.find_first_not_of(kBreaks, start)) != line.npos;) {
    const std::string_view word = line.substr(start, line.find_first_of(kBreaks, start) - start);
    const bool has_digit = word.find_first_of("0123456789") != word.npos;
    if ((word.size() > 4 || word.starts_with("0x")) && has_digit &&
        spelling_of(word) != Spelling::kNotAnAddress)
      return true;
    start += word.size();
  }
  return false;
}

std::optional<std::string_view> rounded_number_in(std::string_view line) {
  const size_t sign = std::min(line.find("E+"), line.find("e+"));
  if (sign == line.npos) return std::nullopt;
  const size_t start = line.find_last_not_of("0123456789.", sign - 1) + 1;
  if (sign == 0 || start == sign) return std::nullopt;
  return line.substr(start, line.find_first_not_of("0123456789", sign + 2) - start);
}

std::string rounding_fault(std::string_view what, std::string_view cell) {
  return "the " + std::string(what) + " " + excerpt(cell) +
         " has been rounded, as spreadsheets do; export that column as text";
}

std::string timestamp_fault(std::string_view cell) {
  return (spelling_of(cell) == Spelling::kScientific
              ? rounding_fault("timestamp", cell)
              : "expected a whole number as the timestamp, found " + excerpt(cell)) +
         "; it counts as 0";
}

std::string unended_line_note(const std::string& place) {
  return place + ": the last line has no end; if the file was cut, so is its last value";
}

std::string memory_requests_note(const std::string& name) {
  return name +
         " is in a format for requests to main memory; if a cache has filtered them, its counts "
         "and reuse distances are not the program's";
}

}  // namespace footfall::text
