// Bytes through the whole way in: unpacking, recognising and reading.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "formats/common/input_options.h"
#include "model/losses.h"

namespace footfall::test {

// With all that any format can say of it.
struct FullAccess {
  uint64_t address = 0;
  bool write = false;
  uint32_t size = 1;
  ThreadId thread = 0;
  uint64_t time = 0;
  uint64_t instruction = 0;
  bool missed = false;
  uint32_t pid = 0;
  bool operator==(const FullAccess&) const = default;
};

std::ostream& operator<<(std::ostream& out, const FullAccess& access);

struct ReadBack {
  std::vector<FullAccess> accesses;  // the counted ones
  uint64_t instructions = 0;
  std::vector<Loss> losses;
  std::vector<std::string> warnings;
  std::string error;

  std::vector<std::string> loss_kinds() const;
};

// The input is named "t", and arrives a few bytes at a time if it is short.
ReadBack read_back(std::string_view bytes, std::string_view format = "");
ReadBack read_back_files(const std::vector<std::string>& paths);

// A folder that is removed with all in it.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }
  // Returns the file's path.
  std::string write(const std::string& name, std::string_view content) const;
  std::string read(const std::string& name) const;

 private:
  std::string path_;
};

}  // namespace footfall::test
