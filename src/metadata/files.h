// The file system as the Makefile and driver readers see it. They follow names that a stranger
// wrote, so nothing here waits on a pipe, opens a device or reads without end.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace footfall {

enum class FileKind { kMissing, kFile, kFolder, kOther };

class Files {
 public:
  virtual ~Files() = default;
  virtual FileKind kind(const std::string& path) const = 0;
  // The bytes of a regular file. Throws Error.
  virtual std::string read(const std::string& path) const = 0;
  // The names in a folder, sorted; none if it cannot be listed.
  virtual std::vector<std::string> list(const std::string& folder) const = 0;
  // Absolute and without links; empty if there is no such file.
  virtual std::string real_path(const std::string& path) const = 0;
};

const Files& disk();

// In UTF-8 with LF line ends, however the file was saved. Throws Error if it is not text.
std::string read_text(const Files& files, const std::string& path);

// `name` itself if it is absolute.
std::string join_path(std::string_view folder, std::string_view name);
// "." for a bare name.
std::string folder_of(std::string_view path);

// Something at a place in a file that could not be read or decided.
struct Doubt {
  std::string file;
  uint32_t line = 0;
  std::string reason;
};

// Keeps the first thousand, and then one that says that there are more.
void add_doubt(std::vector<Doubt>& doubts, Doubt doubt);

}  // namespace footfall
