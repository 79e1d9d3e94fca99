#include "metadata/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <memory>

#include "base/descriptor.h"
#include "base/encoding.h"
#include "base/error.h"

namespace footfall {

namespace {

constexpr off_t kMaxFileBytes = 8 << 20;
constexpr size_t kMaxDoubts = 1000;

class Disk final : public Files {
 public:
  FileKind kind(const std::string& path) const override {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) return FileKind::kMissing;
    return S_ISREG(status.st_mode)   ? FileKind::kFile
           : S_ISDIR(status.st_mode) ? FileKind::kFolder
                                     : FileKind::kOther;
  }

  std::string read(const std::string& path) const override {
    // Looked at before it is opened, since merely opening a device can have effects.
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) throw_errno("cannot read " + path);
    if (!S_ISREG(status.st_mode)) throw Error("cannot read " + path + ": it is not a regular file");
    if (status.st_size > kMaxFileBytes) throw Error("cannot read " + path + ": it is over 8 MiB");
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    if (!file) throw_errno("cannot read " + path);

    // No further than its stated size: some files of /proc look regular and never end.
    std::string bytes(status.st_size, '\0');
    size_t done = 0;
    while (done < bytes.size()) {
      const ssize_t got = ::read(file.get(), bytes.data() + done, bytes.size() - done);
      if (got == 0) break;
      if (got < 0 && errno != EINTR) throw_errno("cannot read " + path);
      done += std::max<ssize_t>(got, 0);
    }
    bytes.resize(done);
    return bytes;
  }

  std::vector<std::string> list(const std::string& folder) const override {
    std::vector<std::string> names;
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(::opendir(folder.c_str()), ::closedir);
    while (const dirent* entry = stream ? ::readdir(stream.get()) : nullptr) {
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
    }
    std::ranges::sort(names);
    return names;
  }

  std::string real_path(const std::string& path) const override {
    std::array<char, PATH_MAX> resolved{};
    return ::realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : "";
  }
};

}  // namespace

const Files& disk() {
  static const Disk kDisk;
  return kDisk;
}

std::string read_text(const Files& files, const std::string& path) {
  const std::string bytes = to_utf8(files.read(path));
  if (bytes.find('\0') != bytes.npos) throw Error("cannot read " + path + ": it is not text");

  // Not through LineReader, which cuts the very long lines that generated Makefiles have.
  const bool ends_lines_with_cr = bytes.find('\n') == bytes.npos;
  std::string text;
  for (const char c : bytes) {
    while (c == '\n' && text.ends_with('\r')) text.pop_back();
    text += c == '\r' && ends_lines_with_cr ? '\n' : c;
  }
  return text;
}

std::string join_path(std::string_view folder, std::string_view name) {
  if (name.starts_with('/') || folder.empty()) return std::string(name);
  return std::string(folder).append(folder.ends_with('/') ? "" : "/").append(name);
}

std::string folder_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == path.npos ? "." : std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

void add_doubt(std::vector<Doubt>& doubts, Doubt doubt) {
  if (doubts.size() == kMaxDoubts) doubt.reason = "there is more from here on than can be listed";
  if (doubts.size() <= kMaxDoubts) doubts.push_back(std::move(doubt));
}

}  // namespace footfall
