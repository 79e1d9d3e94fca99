// Works out from its first lines how a text trace is laid out.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace footfall::text {

enum class Radix { kDecimal, kHex };

// Every layout has an address, and an operation unless it was found without.
enum Column : uint8_t {
  kAddress,
  kOperation,
  kSize,
  kThread,
  kTime,
  kOutcome,
  kInstruction,
  kProcess,
  kColumns
};

struct Layout {
  static constexpr size_t kAbsent = SIZE_MAX;

  char delimiter = ',';
  std::array<size_t, kColumns> places{};  // among a row's cells
  size_t cells = 0;
  std::vector<std::string> header;  // empty if there is none
  uint64_t first_line = 1;          // the header, or else the first access

  Radix radix = Radix::kDecimal;
  bool has_prefixes = false;  // some addresses start with 0x, and none shows hex without it

  // Among the lines that it was found from, the rows that are accesses and those that are not.
  size_t accesses = 0;
  size_t misfits = 0;
  // Why columns that have no header may be other ones, as in Dialect::doubt().
  std::string_view doubt;

  bool has(Column column) const { return places[column] != kAbsent; }
  // Under a header, a row may leave the cell for its size empty.
  bool may_lack_size() const;
  // The cells that a row must have: up to the last one that decides what the access is.
  size_t needed_cells() const;
};

// Nothing, if no line is a header or an access. Throws BadData for a header that names a column
// twice, or that lacks the operation where that is needed.
std::optional<Layout> find_layout(const std::vector<std::string_view>& lines,
                                  bool needs_operations = true);

}  // namespace footfall::text
