#include "formats/text/header.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/text.h"
#include "formats/text/fields.h"

namespace footfall::text {

namespace {

// What the columns of traces and logs are often called, as plain_name() spells it.
constexpr std::string_view kColumnWords =
    "addr address vaddr paddr offset lba lbn block page key obj object objid id index "
    "op operation type cmd rw size len length bytes count value data "
    "time timestamp ts tick cycle cycles latency tid thread threadid pid cpu core pc ip";

size_t count_among(const std::vector<std::string_view>& cells, std::string_view names) {
  const std::vector<std::string_view> known = split(names, ' ');
  return std::ranges::count_if(cells, [&](std::string_view cell) {
    return !names.empty() && std::ranges::count(known, plain_name(cell)) > 0;
  });
}

// A title has a date or a number among its words more often than a column's name does.
bool could_be_a_name(std::string_view cell) {
  return std::ranges::none_of(split(cell, ' '), [](std::string_view word) {
    return !word.empty() && std::isdigit(static_cast<unsigned char>(word[0])) != 0;
  });
}

}  // namespace

std::optional<size_t> find_other_header(const Sample& lines, size_t first_row,
                                        std::string_view own_names) {
  std::vector<std::string_view> cells;
  split_cells(lines[first_row], delimiter_in(lines[first_row]), cells);
  const size_t columns = cells.size();
  for (size_t i = 0; i < first_row; ++i) {
    std::string_view line = trim_cell(lines[i]);
    const bool is_comment = line.starts_with('#');
    if (is_comment) line.remove_prefix(1);
    const char delimiter = delimiter_in(line);
    split_cells(line, delimiter, cells);
    if (!std::ranges::all_of(cells, could_be_a_name) ||
        count_among(cells, own_names) == cells.size())
      continue;
    const bool has_column_words =
        (cells.size() > 1 || columns == 1) && 2 * count_among(cells, kColumnWords) > cells.size();
    const bool has_shape_of_rows = cells.size() == columns &&
                                   delimiter == delimiter_in(lines[first_row]) &&
                                   (delimiter != kBlanks || (columns > 1 && i + 1 == first_row));
    if (is_comment ? has_column_words && cells.size() == columns
                   : has_column_words || has_shape_of_rows)
      return i;
  }
  return std::nullopt;
}

}  // namespace footfall::text
