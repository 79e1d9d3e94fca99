// A file in memory that footfall shares with the program. runtime/linux/shared_file.h is the other
// end.
#pragma once

#include <span>

#include "capture/launch/program.h"

namespace footfall {

class MemoryFile {
 public:
  // How many rows fit after the head, within the limit on a file's size.
  static size_t room(size_t head_bytes, size_t row_bytes, size_t most);

  // Only the pages in use take memory.
  MemoryFile(const char* name, size_t bytes);
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  // It lasts as long as the file. The program can write to it, so none of it is trusted.
  void* map(size_t offset, size_t bytes);

  // What leads a program to it.
  Program::Launch launch(const char* variable) const;

 private:
  Descriptor file_;
  std::vector<std::span<char>> mappings_;
};

}  // namespace footfall
