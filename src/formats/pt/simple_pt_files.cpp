#include "formats/pt/simple_pt_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <vector>

#include "base/error.h"
#include "base/input.h"
#include "base/recording_file.h"
#include "formats/common/importer.h"
#include "formats/pt/simple_pt.h"

namespace footfall {

namespace {

// A file such as a manual page may have the name of a stream, and is no part of the set.
std::vector<std::string> streams_of_set(const std::string& prefix) {
  std::vector<std::string> paths = pt::stream_files_of(prefix);
  std::erase_if(paths, [](const std::string& path) {
    return !pt::is_stream(open_file(path).peek(kFormatHeadBytes));
  });
  return paths;
}

}  // namespace

Descriptor claim_simple_pt_prefix(const std::string& prefix) {
  // The sideband holds the lock, so it is the last to be renamed.
  constexpr std::array kCompanions = {".cpuid", ".maps", ".trace", ".sideband"};
  const std::string older = prefix + ".old";
  const Descriptor lock = lock_for_recording(prefix + ".sideband");
  const std::vector<std::string> streams = streams_of_set(prefix);
  std::error_code ignored;
  if (streams.empty() && std::filesystem::is_empty(prefix + ".sideband", ignored)) {
    std::filesystem::remove(prefix + ".sideband", ignored);
    return create_recording(prefix + ".sideband");
  }

  refuse_if_being_written(older + ".sideband");
  for (const std::string& path : streams_of_set(older)) std::filesystem::remove(path, ignored);
  const auto keep = [&](const std::string& suffix) {
    std::filesystem::remove(older + suffix, ignored);
    if (std::rename((prefix + suffix).c_str(), (older + suffix).c_str()) != 0 && errno != ENOENT)
      throw_errno(fmt::format("cannot keep {0}{2} as {1}{2}", prefix, older, suffix));
  };
  for (const std::string& path : streams) keep(path.substr(path.rfind('.')));
  std::ranges::for_each(kCompanions, keep);
  return create_recording(prefix + ".sideband");
}

}  // namespace footfall
