#pragma once

#include "capture/launch/memory_file.h"
#include "model/counts.h"
#include "model/losses.h"

namespace footfall {

namespace runtime {
struct RegionTable;
}

// footfall's end of the table in which a program's markers count (runtime/linux/region_table.h).
class RegionFile {
 public:
  explicit RegionFile(std::vector<std::string> events);

  // What leads a program to it.
  Program::Launch launch() const;

  // Each summed over the threads and processes.
  std::vector<RegionReport> read(Losses& losses) const;

 private:
  std::vector<std::string> events_;
  size_t rows_;
  MemoryFile file_;
  runtime::RegionTable* table_;
};

}  // namespace footfall
