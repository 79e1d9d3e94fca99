// Made-up traces in other tools' formats, written from those formats' descriptions and with none of
// footfall's own writers.
#pragma once

#include <string>
#include <vector>

#include "support/read_back.h"

namespace footfall::test {

struct ForeignTrace {
  std::string name;
  std::string_view format;
  std::string bytes{};
  std::vector<FullAccess> accesses{};
  uint64_t instructions = 0;
  // The lengths at which it is a whole file of its format.
  std::vector<size_t> whole_sizes{};
};

// One of each format and dialect.
std::vector<ForeignTrace> foreign_traces(uint64_t seed, size_t accesses);

// A drmemtrace file, entry by entry.
class DrEntries {
 public:
  explicit DrEntries(bool is_wide = true) : is_wide_(is_wide) {}

  DrEntries& add(uint16_t type, uint16_t size, uint64_t value);
  DrEntries& start(ThreadId thread, uint32_t pid, uint64_t file_type = 0x40);
  DrEntries& time(uint64_t microseconds) { return add(28, 2, microseconds); }
  DrEntries& instruction(uint64_t address, uint16_t length = 4) { return add(10, length, address); }
  DrEntries& read(uint64_t address, uint16_t size = 8) { return add(0, size, address); }
  DrEntries& end(ThreadId thread) { return add(23, 4, thread).add(26, 0, 0); }

  std::string bytes;

 private:
  bool is_wide_;
};

// A protobuf field.
std::string varint_field(uint32_t number, uint64_t value);
std::string bytes_field(uint32_t number, std::string_view bytes);
// After its length.
std::string framed_message(std::string_view message);

}  // namespace footfall::test
