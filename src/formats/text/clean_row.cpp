#include "formats/text/clean_row.h"

#include "formats/text/scanner.h"
#include "model/catalog.h"

namespace footfall::text {

namespace {

bool take_word(Scanner& scanner, std::string_view word) {
  if (!scanner.rest().starts_with(word)) return false;
  scanner.skip(word.size());
  return true;
}

bool take_operation(Scanner& scanner, Operation& operation) {
  const std::string_view rest = scanner.rest();
  if (rest.empty()) return false;
  // Reads and writes come at random, so where it is one letter nothing branches on which.
  operation = rest[0] == 'W' ? Operation::kWrite : Operation::kRead;
  if (rest.size() > 1 && rest[1] >= 'A' && rest[1] <= 'Z') {
    return take_word(scanner, "READ") || take_word(scanner, "WRITE");
  }
  scanner.skip(1);
  return (rest[0] == 'R') != (rest[0] == 'W');
}

bool skip_bare_value(Scanner& scanner, char delimiter) {
  const std::string_view rest = scanner.rest();
  size_t size = 0;
  while (size < rest.size() && rest[size] != delimiter && rest[size] > '\'') ++size;
  scanner.skip(size);
  return size > 0;
}

}  // namespace

CleanRowParser::CleanRowParser(const Layout& layout, std::optional<Radix> bare_radix)
    : delimiter_(layout.delimiter), bare_radix_(bare_radix), columns_(layout.cells, kColumns) {
  for (size_t column = 0; column < kColumns; ++column) {
    if (layout.has(static_cast<Column>(column)))
      columns_[layout.places[column]] = static_cast<Column>(column);
  }
}

[[gnu::flatten]] bool CleanRowParser::parse(std::string_view line, Row& row) const {
  Scanner scanner(line, true);
  for (const Column& column : columns_) {
    if (&column != columns_.data() && !scanner.take(delimiter_)) return false;
    bool is_clean = false;
    switch (column) {
      case kAddress:
        is_clean = scanner.has_hex_prefix() || bare_radix_ == Radix::kHex
                       ? scanner.hex(row.address)
                       : bare_radix_ && scanner.decimal(row.address);
        break;
      case kOperation:
        is_clean = take_operation(scanner, row.operation);
        break;
      case kSize:
        is_clean = scanner.decimal(row.size) && row.size - 1 < kMaxAccessBytes;
        break;
      case kThread:
        is_clean = scanner.decimal(row.thread) && row.thread <= UINT32_MAX;
        break;
      case kTime:
        is_clean = scanner.decimal(row.time);
        break;
      case kInstruction:
        is_clean = scanner.hex(row.instruction);
        break;
      case kOutcome:
        row.missed = take_word(scanner, "MISS");
        is_clean = row.missed || take_word(scanner, "HIT");
        break;
      case kProcess:
        is_clean = scanner.decimal(row.process) && row.process <= UINT32_MAX;
        break;
      case kColumns:
        is_clean = skip_bare_value(scanner, delimiter_);
    }
    if (!is_clean) return false;
  }
  return scanner.rest().empty();
}

}  // namespace footfall::text
