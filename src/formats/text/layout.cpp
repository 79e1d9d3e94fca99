#include "formats/text/layout.h"

#include <algorithm>
#include <functional>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "formats/text/evidence.h"
#include "formats/text/fields.h"
#include "model/catalog.h"

namespace footfall::text {

namespace {

using Cells = std::vector<std::string_view>;

// By column. An earlier name wins over a later one.
constexpr std::array<std::string_view, kColumns> kNames = {
    "address addr vaddr virtualaddress memaddr memoryaddress",
    "op memop operation rw readwrite accesstype access type kind iswrite write",
    "size accesssize sizebytes bytes nbytes length len width sz",
    "threadid tid thread",
    "timestamp time ts",
    "hitmiss",
    "instructionaddress ip pc",
    "pid processid process"};

// The orders that are known without a header. The first is MemSysExplorer's text trace, and the
// next ones are what `trace` and `convert` write.
const std::vector<std::vector<Column>> kBareOrders = {
    {kTime, kAddress, kOperation, kSize},
    {kTime, kThread, kAddress, kOperation, kOutcome},
    {kTime, kThread, kAddress, kOperation, kOutcome, kSize},
    {kTime, kThread, kAddress, kOperation, kOutcome, kInstruction},
    {kTime, kThread, kAddress, kOperation, kOutcome, kSize, kInstruction},
    {kTime, kAddress, kOperation},
    {kAddress, kOperation, kSize}};

size_t find_column(const Cells& cells, const std::vector<std::string>& plain_names, Column column) {
  for (const std::string_view name : split(kNames[column], ' ')) {
    const auto found = std::ranges::find(plain_names, name);
    if (found == plain_names.end()) continue;
    const size_t place = found - plain_names.begin();
    if (std::ranges::count(plain_names, name) > 1) {
      throw BadData("the header has two columns named " + excerpt(cells[place]));
    }
    return place;
  }
  return Layout::kAbsent;
}

std::optional<Layout> as_header(const Cells& cells) {
  if (cells.size() < 2) return std::nullopt;
  std::vector<std::string> plain_names(cells.size());
  std::ranges::transform(cells, plain_names.begin(), plain_name);
  Layout layout;
  for (size_t column = 0; column < kColumns; ++column) {
    layout.places[column] = find_column(cells, plain_names, static_cast<Column>(column));
    if (column == kAddress && !layout.has(kAddress)) return std::nullopt;
  }
  // A title may hold the word "address" too.
  if (!layout.has(kOperation) && !layout.has(kTime) && !layout.has(kThread)) return std::nullopt;
  if (!layout.has(kOperation) &&
      cells.size() > 2 + 2 * size_t(kColumns - std::ranges::count(layout.places, Layout::kAbsent)))
    return std::nullopt;
  layout.cells = cells.size();
  layout.header.assign(cells.begin(), cells.end());
  return layout;
}

bool is_access(const Cells& cells, const Layout& layout) {
  return cells.size() <= layout.cells && cells.size() >= layout.needed_cells() &&
         spelling_of(cells[layout.places[kAddress]]) != Spelling::kNotAnAddress &&
         (!layout.has(kOperation) || parse_operation(cells[layout.places[kOperation]]));
}

Layout layout_in_order(const std::vector<Column>& order, size_t cells) {
  Layout layout;
  layout.cells = cells;
  layout.places.fill(Layout::kAbsent);
  for (size_t place = 0; place < order.size(); ++place) layout.places[order[place]] = place;
  return layout;
}

std::optional<Layout> as_bare_row(const Cells& cells, bool needs_operations) {
  for (const std::vector<Column>& order : kBareOrders) {
    const Layout layout = layout_in_order(order, cells.size());
    if (order.size() != cells.size() || !is_access(cells, layout)) continue;
    // Three numbers could be anything.
    if (cells.size() == 3 && parse_decimal(cells[layout.places[kOperation]])) continue;
    // The outcome must be a word, since any table may have a column of 0 and 1.
    if (layout.has(kOutcome) && (!parse_outcome(cells[layout.places[kOutcome]]) ||
                                 parse_decimal(cells[layout.places[kOutcome]])))
      continue;
    if (layout.has(kSize) && cells[layout.places[kSize]].starts_with("0x")) continue;
    return layout;
  }
  if (cells.size() < 2 || !parse_decimal(cells[0]) || spelling_of(cells[1]) != Spelling::kPrefixed)
    return std::nullopt;
  if (cells.size() == 2 && !needs_operations) return layout_in_order({kTime, kAddress}, 2);
  const Layout longer = layout_in_order(kBareOrders[0], cells.size());
  if (cells.size() > 4 && is_access(cells, longer) && !parse_decimal(cells[2]) &&
      parse_decimal(cells[3]))
    return longer;
  return std::nullopt;
}

bool has_cells(std::string_view line) {
  Cells cells;
  split_cells(line, kBlanks, cells);
  return !cells.empty();
}

// A first row that has lost a cell must not decide the order for all that follow.
Layout most_common_order(const std::vector<std::string_view>& lines, size_t first, Layout layout) {
  constexpr size_t kVoters = 32;
  std::vector<Layout> votes;
  Cells cells;
  for (size_t i = first; i < std::min(lines.size(), first + kVoters); ++i) {
    split_cells(lines[i], layout.delimiter, cells);
    if (std::optional<Layout> vote = as_bare_row(cells, layout.has(kOperation)))
      votes.push_back(std::move(*vote));
  }
  const Layout& winner = *std::ranges::max_element(votes, {}, [&](const Layout& vote) {
    return std::ranges::count(votes, vote.places, &Layout::places);
  });
  layout.places = winner.places;
  layout.cells = winner.cells;
  return layout;
}

// The first access, and the nearest header before it that it fits.
std::optional<Layout> find_columns(const std::vector<std::string_view>& lines,
                                   bool needs_operations) {
  std::optional<Layout> headed;
  Cells cells;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (headed) {
      split_cells(lines[i], headed->delimiter, cells);
      if (is_access(cells, *headed) && (headed->has(kOperation) || cells.size() == headed->cells))
        return headed;
    }
    // numpy and gnuplot put the header in a comment.
    std::string_view uncommented = trim(lines[i]);
    const bool is_comment = uncommented.starts_with('#') && !has_cells(uncommented);
    if (is_comment) uncommented.remove_prefix(1);
    for (const char delimiter : kDelimiters) {
      split_cells(uncommented, delimiter, cells);
      std::optional<Layout> layout = as_header(cells);
      if (layout && is_comment && !layout->has(kOperation)) layout.reset();
      // A line of a log may have words such as "read" and "address" too.
      if (layout && delimiter == kBlanks && holds_an_address(uncommented)) layout.reset();
      // Under a header, a short row is a damaged one.
      if (!layout && !is_comment && (!headed || cells.size() > 3))
        layout = as_bare_row(cells, needs_operations);
      if (!layout) continue;
      layout->delimiter = delimiter;
      layout->first_line = i + 1;
      if (layout->header.empty()) return most_common_order(lines, i, *layout);
      headed = layout;
      break;
    }
  }
  return headed;
}

// What the rows of a table with no header show of their columns.
class BareColumns {
 public:
  explicit BareColumns(const Layout& layout) : layout_(layout) {}

  void add(const Cells& cells) {
    const auto cell = [&](Column column) {
      return layout_.places[column] < cells.size() ? cells[layout_.places[column]] : "";
    };
    if (const std::optional<uint64_t> time = parse_decimal(cell(kTime))) times_.push_back(*time);
    if (const std::optional<uint64_t> size = parse_decimal(cell(kSize))) sizes_.push_back(*size);
    has_hex_times_ |= spelling_of(cell(kTime)) < Spelling::kDigits;
    has_hex_addresses_ |= spelling_of(cell(kAddress)) < Spelling::kDigits;
    has_named_operations_ |= !parse_decimal(cell(kOperation));
  }

  std::string_view doubt() const {
    constexpr size_t kRowsForATrend = 100;
    if (layout_.has(kOutcome)) return {};
    if (has_hex_times_) return "its timestamps would be in hex";
    if (goes_round(times_))
      return "its first column would be timestamps, and keeps coming back to a few values";
    // Four columns with an R or a W in the third are MemSysExplorer's, where any size may occur.
    const bool is_own = layout_.cells > 3 && has_named_operations_ &&
                        (sizes_.size() < kFewRows || std::ranges::min(sizes_) <= kLargestUsualSize);
    const bool sizes_only_grow =
        sizes_.size() >= kRowsForATrend &&
        std::ranges::adjacent_find(sizes_, std::greater_equal<>()) == sizes_.end();
    if (sizes_only_grow || (!is_own && !look_like_sizes(sizes_)))
      return "its sizes would be unusual ones";
    if (!is_own && !(layout_.cells > 3 && has_hex_addresses_) && !look_like_times(times_))
      return "its first column would be timestamps, and does not rise";
    if (!has_named_operations_ && !has_hex_addresses_ && !sizes_.empty() &&
        std::ranges::max(sizes_) > kLargestUsualSize)
      return "it is all plain numbers, and its sizes would be larger than a processor's accesses";
    return {};
  }

 private:
  static constexpr uint64_t kLargestUsualSize = 64;
  static constexpr size_t kFewRows = 8;

  // As a column of threads or cores does.
  static bool goes_round(const std::vector<uint64_t>& values) {
    size_t falls = 0;
    for (size_t i = 1; i < values.size(); ++i) falls += values[i] < values[i - 1] ? 1 : 0;
    return falls >= kFewRows / 2 &&
           4 * std::set(values.begin(), values.end()).size() <= values.size();
  }

  const Layout& layout_;
  std::vector<uint64_t> times_;
  std::vector<uint64_t> sizes_;
  bool has_hex_times_ = false;
  bool has_hex_addresses_ = false;
  bool has_named_operations_ = false;
};

}  // namespace

// Where blanks separate the cells, nothing shows which of them is missing.
bool Layout::may_lack_size() const { return !header.empty() && delimiter != kBlanks; }

size_t Layout::needed_cells() const {
  size_t needed = 0;
  for (const Column column : {kAddress, kOperation, kSize, kThread, kProcess}) {
    if (has(column) && !(column == kSize && may_lack_size()))
      needed = std::max(needed, places[column] + 1);
  }
  return needed;
}

std::optional<Layout> find_layout(const std::vector<std::string_view>& lines,
                                  bool needs_operations) {
  std::optional<Layout> layout = find_columns(lines, needs_operations);
  if (!layout) return layout;
  if (needs_operations && !layout->has(kOperation)) {
    throw BadData("the header in line " + std::to_string(layout->first_line) +
                  " names no column for read or write; call that one op, mem_op or is_write");
  }

  std::array<size_t, 5> spellings{};
  BareColumns columns(*layout);
  Cells cells;
  for (size_t i = layout->first_line - 1; i < lines.size(); ++i) {
    split_cells(lines[i], layout->delimiter, cells);
    if (cells.empty() || std::ranges::equal(cells, layout->header)) continue;
    if (!is_access(cells, *layout)) {
      ++layout->misfits;
      continue;
    }
    columns.add(cells);
    ++spellings[static_cast<size_t>(spelling_of(cells[layout->places[kAddress]]))];
    const std::optional<uint64_t> size =
        layout->places[kSize] < cells.size() ? parse_decimal(cells[layout->places[kSize]]) : 1;
    ++(size <= kMaxAccessBytes ? layout->accesses : layout->misfits);
  }
  if (layout->header.empty()) layout->doubt = columns.doubt();
  const bool letters = spellings[static_cast<size_t>(Spelling::kHexLetters)] > 0;
  const bool prefixes = spellings[static_cast<size_t>(Spelling::kPrefixed)] > 0;
  layout->radix = letters || prefixes ? Radix::kHex : Radix::kDecimal;
  layout->has_prefixes = prefixes && !letters;
  return layout;
}

}  // namespace footfall::text
