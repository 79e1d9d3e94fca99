// The fast way through a table. Nearly every row of a long trace is written as a program prints it,
// with one delimiter between bare values. Any other is left to the reader's general way, which
// gives the same values for these.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/text/fields.h"
#include "formats/text/layout.h"

namespace footfall::text {

struct Row {
  uint64_t address = 0;
  Operation operation = Operation::kRead;
  uint64_t size = 1;
  uint64_t thread = 0;
  uint64_t process = 0;
  uint64_t time = 0;
  uint64_t instruction = 0;
  bool missed = false;
};

class CleanRowParser {
 public:
  // `bare_radix` is that of addresses without 0x, if they need no warning.
  CleanRowParser(const Layout& layout, std::optional<Radix> bare_radix);

  // The line must be a LineReader's.
  bool parse(std::string_view line, Row& row) const;

 private:
  char delimiter_;
  std::optional<Radix> bare_radix_;
  std::vector<Column> columns_;  // kColumns for one that has no meaning here
};

}  // namespace footfall::text
