// A stream of bytes with look-ahead. Files, pipes and members of archives all look like this to
// the readers of formats.
#pragma once

#include <cassert>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace footfall {

class Input {
 public:
  // Fills up to `capacity` bytes and says how many; 0 means the end. It may throw Error.
  using Read = std::function<size_t(char* buffer, size_t capacity)>;

  // The same, from any offset.
  using ReadAt = std::function<size_t(uint64_t offset, char* buffer, size_t capacity)>;

  Input(std::string name, Read read, ReadAt read_at = {})
      : name_(std::move(name)), read_(std::move(read)), read_at_(std::move(read_at)) {}
  Input(Input&&) = default;
  Input& operator=(Input&&) = default;

  // `bytes` must outlive the result.
  static Input from_memory(std::string name, std::string_view bytes);

  const std::string& name() const { return name_; }
  uint64_t offset() const { return offset_; }

  // Vector loads may go this far beyond what peek() gives.
  static constexpr size_t kSlack = 64;

  // At least `count` bytes, unless the input ends first. Valid until the next peek().
  // The buffer grows only as bytes arrive, so a false length in a file costs nothing.
  std::string_view peek(size_t count) {
    if (end_ - begin_ < count) fill(count);
    return {buffer_.data() + begin_, end_ - begin_};
  }
  void skip(size_t count) {
    assert(count <= end_ - begin_);
    begin_ += count;
    offset_ += count;
  }

  // Unlike a pipe or a compressed stream, a plain file can be read anywhere, without moving on.
  bool can_read_anywhere() const { return read_at_ != nullptr; }
  // Fewer bytes if the input ends first.
  std::string read_at(uint64_t offset, uint64_t count) const;

  // Why the input ended early, if it did: a read error, or a damaged compressed stream.
  const std::string& damage() const { return damage_; }

 private:
  void fill(size_t count);

  std::string name_;
  Read read_;
  ReadAt read_at_;
  std::vector<char> buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  uint64_t offset_ = 0;
  bool ended_ = false;
  std::string damage_;
};

// Called as a file is read, with the bytes read so far and the file's size (0 if unknown).
using ReadProgress = std::function<void(uint64_t done, uint64_t total)>;

// "-" is standard input.
Input open_file(const std::string& path, const ReadProgress& progress = {});

bool is_folder(const std::string& path);
// The regular files in a folder and those below it, sorted.
std::vector<std::string> files_under(const std::string& folder);

}  // namespace footfall
