#include "base/output.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/recording_file.h"

namespace footfall {

namespace fs = std::filesystem;

namespace {

constexpr size_t kBufferBytes = 256 << 10;

fs::path resolved(const std::string& path) {
  std::error_code error;
  fs::path result = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? fs::path(path) : result;
}

}  // namespace

// /dev/stdout may lead to a regular file, which the shell has open and must not be replaced.
bool is_stream(const std::string& path) {
  std::error_code ignored;
  return path == "-" || path.starts_with("/dev/std") || path.starts_with("/dev/fd/") ||
         fs::is_other(path, ignored);
}

void check_writable(const std::string& path) {
  if (is_stream(path)) return;
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) throw Error("cannot write " + path + ": it is a folder");
  const bool refused = fs::exists(path, ignored) && ::access(path.c_str(), W_OK) != 0;
  if (refused || ::access(resolved(path).parent_path().c_str(), W_OK | X_OK) != 0) {
    throw_errno("cannot write " + path);
  }
  refuse_if_being_written(path);
}

bool same_file(const std::string& a, const std::string& b) {
  if (is_stream(a) || is_stream(b)) return false;
  std::error_code ignored;
  return fs::equivalent(a, b, ignored) || resolved(a) == resolved(b);
}

Descriptor open_stream(const std::string& path) {
  Descriptor file(path == "-" ? ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)
                              : ::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (!file) throw_errno("cannot write " + path);
  return file;
}

OutputFile::OutputFile(const std::string& path, Mode mode)
    : name_(path == "-" ? "standard output" : path), is_stream_(is_stream(path)), mode_(mode) {
  if (is_stream_ || mode == Mode::kGrowingRecording) {
    file_ = create_recording(path);
    return;
  }
  const mode_t permissions = mode != Mode::kRecording ? 0666 : 0600;
  const fs::path target = resolved(path);
  static std::atomic<unsigned> count = 0;
  target_ = target;
  temporary_ = target.parent_path() / fmt::format(".footfall-{}-{}.tmp", ::getpid(), count++);
  ::unlink(temporary_.c_str());
  // A file with no name leaves nothing behind, however footfall ends.
  if (::access("/proc/self/fd", X_OK) == 0) {
    file_ = Descriptor(
        ::open(target.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, permissions));
  }
  if (!file_) {
    file_ = Descriptor(
        ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions));
    if (!file_) throw_errno("cannot write " + name_);
    has_temporary_name_ = true;
  }
  struct stat old {};
  if (mode != Mode::kRecording && ::stat(target.c_str(), &old) == 0)
    ::fchmod(file_.get(), old.st_mode & ACCESSPERMS);
}

OutputFile::~OutputFile() {
  if (has_temporary_name_) ::unlink(temporary_.c_str());
}

void OutputFile::flush() {
  const size_t count = std::exchange(used_, 0);
  write_all(file_.get(), {buffer_.data(), count}, name_);
  flushed_ += count;
}

void OutputFile::make_room(size_t bytes) {
  flush();
  buffer_.resize(std::max({buffer_.size(), bytes, kBufferBytes}));
}

void OutputFile::write(std::string_view bytes) {
  if (bytes.size() < kBufferBytes)
    return advance_to(std::ranges::copy(bytes, room(bytes.size())).out);
  flush();
  write_all(file_.get(), bytes, name_);
  flushed_ += bytes.size();
}

void OutputFile::try_overwrite(uint64_t offset, std::string_view bytes) {
  if (offset >= flushed_) {
    std::ranges::copy(bytes, buffer_.data() + (offset - flushed_));
  } else if (!is_stream_) {
    flush();
    if (::pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) < 0) {
      throw_errno("cannot write " + name_);
    }
  }
}

void OutputFile::commit() {
  flush();
  if (target_.empty()) return;
  const std::string open_file = fmt::format("/proc/self/fd/{}", file_.get());
  has_temporary_name_ = has_temporary_name_ || ::linkat(AT_FDCWD, open_file.c_str(), AT_FDCWD,
                                                        temporary_.c_str(), AT_SYMLINK_FOLLOW) == 0;
  if (!has_temporary_name_ || ::close(file_.release()) != 0) throw_errno("cannot write " + name_);
  const Descriptor placeholder = mode_ == Mode::kResult ? Descriptor() : create_recording(target_);
  if (::rename(temporary_.c_str(), target_.c_str()) != 0) throw_errno("cannot write " + name_);
  has_temporary_name_ = false;
}

OutputFolder::OutputFolder(const std::string& path)
    : target_(path.substr(0, path.find_last_not_of('/') + 1)),
      temporary_(target_ + ".part" + std::to_string(::getpid())) {
  std::error_code problem;
  if (std::filesystem::exists(path, problem) &&
      !(std::filesystem::is_directory(path, problem) && std::filesystem::is_empty(path, problem)))
    throw Error(path + " is there already; name a new folder");
  if (::mkdir(temporary_.c_str(), 0777) != 0) throw_errno("cannot make the folder " + path);
}

OutputFolder::~OutputFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(temporary_, ignored);
}

void OutputFolder::commit() {
  if (::rename(temporary_.c_str(), target_.c_str()) != 0)
    throw_errno("cannot make the folder " + target_);
}

void replace_file(const std::string& path, std::string_view content) {
  OutputFile file(path);
  file.write(content);
  file.commit();
}

}  // namespace footfall
