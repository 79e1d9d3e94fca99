#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"

namespace footfall {

// Standard output, a device or a pipe: something that is written in place.
bool is_stream(const std::string& path);

// Throws unless `path` can be written. Long work calls this first, so as not to be wasted.
void check_writable(const std::string& path);

// Whether two paths lead to one file, or would once it is made.
bool same_file(const std::string& a, const std::string& b);

// Output of any length, through a buffer. The file takes its name only in commit(), so that it is
// never half written. "-" is standard output; a device or pipe is written in place.
class OutputFile {
 public:
  enum class Mode {
    kResult,            // It replaces an older file.
    kTextTrace,         // An older file is kept, as it is for a recording.
    kRecording,         // It is private, and an older file is kept: see base/recording_file.h.
    kGrowingRecording,  // It also has its name from the start, and outlives a killed writer.
  };

  explicit OutputFile(const std::string& path, Mode mode = Mode::kResult);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  // Where to put up to `bytes` more. advance_to() then says where they end.
  char* room(size_t bytes) {
    if (buffer_.size() - used_ < bytes) make_room(bytes);
    return buffer_.data() + used_;
  }
  void advance_to(const char* end) { used_ = end - buffer_.data(); }

  void write(std::string_view bytes);
  uint64_t size() const { return flushed_ + used_; }
  // Changes bytes that have been written, unless they have left through a pipe.
  void try_overwrite(uint64_t offset, std::string_view bytes);
  void commit();

 private:
  void make_room(size_t bytes);
  void flush();

  std::string name_;       // for messages
  std::string target_;     // to rename to; empty if written in place
  std::string temporary_;  // the name before that
  bool has_temporary_name_ = false;
  bool is_stream_;
  Mode mode_;
  Descriptor file_;
  std::vector<char> buffer_;
  size_t used_ = 0;
  uint64_t flushed_ = 0;
};

// A new folder, which takes its name only in commit().
class OutputFolder {
 public:
  explicit OutputFolder(const std::string& path);
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  ~OutputFolder();

  // Where to write meanwhile.
  const std::string& path() const { return temporary_; }
  void commit();

 private:
  std::string target_;
  std::string temporary_;
};

// Writes an OutputFile at one go.
void replace_file(const std::string& path, std::string_view content);

// Opens a path for which is_stream() is true.
Descriptor open_stream(const std::string& path);

}  // namespace footfall
