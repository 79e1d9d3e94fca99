// Works out from its first lines how a text trace is laid out.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace footfall::text {

enum class Radix { kDecimal, kHex };

// With no header, the columns are timestamp, address, operation and size.
struct Layout {
  char delimiter = ',';
  size_t address = 1;
  size_t operation = 2;
  std::optional<size_t> size = 3;
  std::optional<size_t> thread;
  size_t columns = 4;
  std::vector<std::string> header;  // empty if there is none
  uint64_t first_line = 1;          // the header, or else the first access

  Radix radix = Radix::kDecimal;
  bool has_prefixes = false;  // some addresses start with 0x, and none shows hex without it
};

// Nothing, if no line is a header or an access. Throws BadData for a header that names a column
// twice.
std::optional<Layout> find_layout(const std::vector<std::string_view>& lines);

}  // namespace footfall::text
