#include "base/input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <memory>
#include <utility>

#include "base/descriptor.h"
#include "base/error.h"

namespace footfall {

namespace {
constexpr size_t kReadBytes = 256 << 10;
}

Input Input::from_memory(std::string name, std::string_view bytes) {
  return {std::move(name),
          [bytes](char* buffer, size_t capacity) mutable {
            const size_t count = bytes.copy(buffer, capacity);
            bytes.remove_prefix(count);
            return count;
          },
          [bytes](uint64_t offset, char* buffer, size_t capacity) {
            return bytes.copy(buffer, capacity, std::min(offset, bytes.size()));
          }};
}

std::string Input::read_at(uint64_t offset, uint64_t count) const {
  std::string bytes;
  for (size_t got = 1; got > 0 && bytes.size() < count;) {
    const size_t done = bytes.size();
    bytes.resize(done + std::min(count - done, kReadBytes));
    got = read_at_(offset + done, &bytes[done], bytes.size() - done);
    bytes.resize(done + got);
  }
  return bytes;
}

void Input::fill(size_t count) {
  while (end_ - begin_ < count && !ended_) {
    if (begin_ > 0) {
      std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
      end_ -= std::exchange(begin_, 0);
    }
    if (buffer_.size() < end_ + kReadBytes + kSlack) buffer_.resize(end_ + kReadBytes + kSlack);
    try {
      const size_t got = read_(buffer_.data() + end_, kReadBytes);
      end_ += got;
      ended_ = got == 0;
    } catch (const Error& error) {
      damage_ = error.what();
      ended_ = true;
    }
  }
}

Input open_file(const std::string& path, const ReadProgress& progress) {
  const bool standard = path == "-";
  auto file = std::make_shared<Descriptor>(standard ? ::dup(STDIN_FILENO)
                                                    : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!*file || ::fstat(file->get(), &status) != 0) throw_errno("cannot open " + path);
  if (S_ISDIR(status.st_mode)) throw Error(path + " is a folder; name the files in it instead");

  const uint64_t total = S_ISREG(status.st_mode) ? status.st_size : 0;
  Input::ReadAt read_at;
  if (S_ISREG(status.st_mode) && !standard) {
    read_at = [file](uint64_t offset, char* buffer, size_t capacity) -> size_t {
      return std::max<ssize_t>(::pread(file->get(), buffer, capacity, static_cast<off_t>(offset)),
                               0);
    };
  }
  // A recording may still be growing, and faster than it is read. Files in /proc have no size.
  const uint64_t end = total > 0 ? total : UINT64_MAX;
  return {
      standard ? "standard input" : path,
      [file, progress, total, end, done = uint64_t{0}](char* buffer, size_t capacity) mutable {
        ssize_t got = 0;
        while ((got = ::read(file->get(), buffer, std::min<uint64_t>(capacity, end - done))) < 0) {
          if (errno != EINTR) throw_errno("cannot read");
        }
        done += got;
        if (progress) progress(done, total);
        return static_cast<size_t>(got);
      },
      read_at};
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return path != "-" && std::filesystem::is_directory(path, ignored);
}

std::vector<std::string> files_under(const std::string& folder) {
  std::vector<std::string> paths;
  try {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file()) paths.push_back(entry.path());
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw Error(describe_errno("cannot list " + folder, error.code().value()));
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace footfall
