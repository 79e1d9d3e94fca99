#pragma once

#include <string_view>
#include <utility>

namespace footfall {

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

// Throws "cannot write <name>: <cause>".
void write_all(int fd, std::string_view bytes, std::string_view name);

// Raises this process's limit as far as it may. Programs that it starts later inherit that.
void allow_many_open_files();

}  // namespace footfall
