#include "symbols/source_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/input.h"
#include "base/lines.h"
#include "base/text.h"
#include "symbols/source_digests.h"

namespace footfall {

namespace {

constexpr uint64_t kMostSourceBytes = 64 << 20;

bool is_source_code(const std::filesystem::path& named) {
  std::error_code error;
  const std::filesystem::path path = std::filesystem::canonical(named, error);
  const auto suffixes = split(
      ".c .cc .cpp .cxx .c++ .h .hh .hpp .hxx .inc .inl .ipp .tcc .cu .f .for .f77 .f90 .f95 .f03 "
      ".f08 .rs .go .zig .d .s .asm .m .mm .adb .ml .nim .swift",
      ' ');
  return !error && std::ranges::count(suffixes, lower_case(path.extension().string())) > 0 &&
         std::filesystem::is_regular_file(path, error) &&
         std::filesystem::file_size(path, error) <= kMostSourceBytes;
}

std::chrono::nanoseconds since_1970(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

std::map<std::string, std::string> digests_of_sources(
    const Catalog& catalog, std::chrono::system_clock::time_point run_start) {
  std::map<std::string, std::string> digests;
  for (const auto& [file, origin] : catalog.source_origins()) {
    if (!origin.digest.empty()) {
      digests[file] = origin.digest;
      continue;
    }
    const std::optional<std::string> content = read_source_file(file);
    // The times are read after the content, so that they also show a change during the reading.
    struct stat status {};
    if (content && ::stat(file.c_str(), &status) == 0 &&
        since_1970(status.st_mtim).count() <= origin.built_ns &&
        since_1970(status.st_ctim) <= run_start.time_since_epoch())
      digests[file] = md5_of(*content);
  }
  return digests;
}

std::optional<std::string> read_source_file(const std::string& path) {
  if (!is_source_code(path)) return std::nullopt;
  try {
    Input input = open_file(path);
    const std::string_view content = input.peek(kMostSourceBytes + 1);
    return input.damage().empty() ? std::optional<std::string>(content) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

SourceLines source_lines(const std::string& content, const std::set<uint64_t>& numbers) {
  SourceLines found;
  if (numbers.empty()) return found;
  try {
    Input input = Input::from_memory("the source", content);
    LineReader lines(input);
    for (std::string_view text; lines.number() < *numbers.rbegin() && lines.next(text);) {
      if (numbers.contains(lines.number())) found.emplace_back(lines.number(), text);
    }
  } catch (const Error&) {
    found.clear();
  }
  return found;
}

bool is_newer(const std::string& file, const std::string& other) {
  std::error_code no_file;
  std::error_code no_other;
  const bool is_later = std::filesystem::last_write_time(file, no_file) >
                        std::filesystem::last_write_time(other, no_other);
  return is_later && !no_file && !no_other;
}

}  // namespace footfall
