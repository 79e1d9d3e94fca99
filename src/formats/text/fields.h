// The cells of one row of a text trace, and what they mean.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace footfall::text {

constexpr char kBlanks = ' ';  // as a delimiter: any run of spaces and tabs

inline constexpr std::array kDelimiters = {',', ';', '\t', '|', kBlanks};

// The one that a line most likely uses, where nothing else is known of its columns.
char delimiter_in(std::string_view line);

// Of blanks, no-break spaces and byte-order marks.
std::string_view trim_cell(std::string_view cell);

// Trims each cell and takes its quotes off. Leaves out a # comment and empty cells at the end.
void split_cells(std::string_view line, char delimiter, std::vector<std::string_view>& cells);

enum class Operation { kRead, kWrite, kModify };
std::optional<Operation> parse_operation(std::string_view cell);
// Whether it says "miss".
std::optional<bool> parse_outcome(std::string_view cell);

// "Mem Op", "mem_op" and "size (bytes)" become "memop", "memop" and "size".
std::string plain_name(std::string_view cell);

// What an address's spelling shows about its radix.
enum class Spelling { kPrefixed, kHexLetters, kDigits, kScientific, kNotAnAddress };
Spelling spelling_of(std::string_view cell);

// Without its 0x, which some tools double.
std::string_view without_hex_prefix(std::string_view cell);
std::optional<uint64_t> parse_hex(std::string_view digits);
// Also takes the "8.0" and "8,00" of spreadsheets, where that cannot have been rounded.
std::optional<uint64_t> parse_decimal(std::string_view cell);

// Whether some word of the line could be one, which tells a damaged access from a title.
bool holds_an_address(std::string_view line);

// The first number that is spelled as a spreadsheet rounds one, such as 1.4E+14.
std::optional<std::string_view> rounded_number_in(std::string_view line);

// Parts of messages.
std::string rounding_fault(std::string_view what, std::string_view cell);
std::string timestamp_fault(std::string_view cell);
std::string unended_line_note(const std::string& place);
std::string memory_requests_note(const std::string& name);

}  // namespace footfall::text
