#include "formats/text/layout.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/error.h"
#include "base/text.h"
#include "formats/text/fields.h"

namespace footfall::text {

namespace {

constexpr std::array kDelimiters = {',', ';', '\t', '|', kBlanks};
using Cells = std::vector<std::string_view>;

// "Mem Op", "mem_op" and "size (bytes)" become "memop", "memop" and "size".
std::string plain_name(std::string_view cell) {
  std::string name = lower_case(cell.substr(0, cell.find_first_of("([")));
  std::erase_if(name, [](unsigned char c) { return std::isalnum(c) == 0; });
  return name;
}

// An earlier name wins over a later one.
std::optional<size_t> find_column(const Cells& cells, std::string_view names) {
  for (const std::string_view name : split(names, ' ')) {
    const auto is_named = [&](std::string_view cell) { return plain_name(cell) == name; };
    const auto found = std::ranges::find_if(cells, is_named);
    if (found == cells.end()) continue;
    if (std::any_of(found + 1, cells.end(), is_named)) {
      throw BadData("the header has two columns named '" + std::string(*found) + "'");
    }
    return found - cells.begin();
  }
  return std::nullopt;
}

constexpr std::string_view kAddressNames =
    "address addr vaddr virtualaddress memaddr memoryaddress";
constexpr std::string_view kOperationNames =
    "op memop operation rw readwrite accesstype access type kind";

std::optional<Layout> as_header(const Cells& cells, char delimiter) {
  const std::optional<size_t> address = find_column(cells, kAddressNames);
  const std::optional<size_t> operation = find_column(cells, kOperationNames);
  if (!address || !operation) return std::nullopt;
  Layout layout;
  layout.delimiter = delimiter;
  layout.address = *address;
  layout.operation = *operation;
  layout.size = find_column(cells, "size accesssize sizebytes bytes nbytes length len width");
  layout.thread = find_column(cells, "threadid tid thread");
  layout.columns = cells.size();
  layout.header.assign(cells.begin(), cells.end());
  return layout;
}

bool is_access(const Cells& cells, const Layout& layout) {
  return cells.size() <= layout.columns &&
         cells.size() > std::max({layout.address, layout.operation, layout.size.value_or(0)}) &&
         spelling_of(cells[layout.address]) != Spelling::kNotAnAddress &&
         parse_operation(cells[layout.operation]);
}

bool has_cells(std::string_view line) {
  Cells cells;
  split_cells(line, kBlanks, cells);
  return !cells.empty();
}

// The first access, and the nearest header before it that it fits.
std::optional<Layout> find_columns(const std::vector<std::string_view>& lines) {
  std::optional<Layout> headed;
  Cells cells;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (headed) {
      split_cells(lines[i], headed->delimiter, cells);
      if (is_access(cells, *headed)) return headed;
    }
    // numpy and gnuplot put the header in a comment.
    std::string_view uncommented = trim(lines[i]);
    const bool is_comment = uncommented.starts_with('#') && !has_cells(uncommented);
    if (is_comment) uncommented.remove_prefix(1);
    for (const char delimiter : kDelimiters) {
      split_cells(uncommented, delimiter, cells);
      std::optional<Layout> layout = as_header(cells, delimiter);
      Layout plain;
      plain.delimiter = delimiter;
      if (!layout && !is_comment && is_access(cells, plain)) layout = plain;
      if (!layout) continue;
      layout->first_line = i + 1;
      if (layout->header.empty()) return layout;
      headed = layout;
      break;
    }
  }
  return headed;
}

}  // namespace

std::optional<Layout> find_layout(const std::vector<std::string_view>& lines) {
  std::optional<Layout> layout = find_columns(lines);
  if (!layout) return layout;

  std::array<size_t, 5> spellings{};
  Cells cells;
  for (size_t i = layout->first_line - 1; i < lines.size(); ++i) {
    split_cells(lines[i], layout->delimiter, cells);
    if (is_access(cells, *layout))
      ++spellings[static_cast<size_t>(spelling_of(cells[layout->address]))];
  }
  const bool letters = spellings[static_cast<size_t>(Spelling::kHexLetters)] > 0;
  const bool prefixes = spellings[static_cast<size_t>(Spelling::kPrefixed)] > 0;
  layout->radix = letters || prefixes ? Radix::kHex : Radix::kDecimal;
  layout->has_prefixes = prefixes && !letters;
  return layout;
}

}  // namespace footfall::text
