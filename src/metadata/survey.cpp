#include "metadata/survey.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "metadata/driver.h"

namespace footfall {

namespace {

Folder look_in(const Files& files, const std::string& path, Wanted wanted) {
  Folder folder{folder_name(files, path), path, {}};
  // From the listing, since on some file systems "makefile" would open Makefile a second time.
  const std::vector<std::string> names = files.list(path);
  const auto consider = [&](const std::string& name) {
    if (std::ranges::binary_search(names, name) &&
        files.kind(join_path(path, name)) != FileKind::kFolder) {
      folder.files.push_back(name);
    }
  };
  if (wanted == Wanted::kMakefiles) {
    for (const char* name : {"Makefile", "GNUmakefile", "makefile", "Makefile.am", "Makefile.in"}) {
      consider(name);
    }
    return folder;
  }
  const std::string namesake = folder.name + std::string(kDriverSuffix);
  consider(namesake);
  for (const std::string& name : names) {
    if (name != namesake && name.ends_with(kDriverSuffix) && !name.starts_with('.')) {
      consider(name);
    }
  }
  return folder;
}

}  // namespace

Survey survey(const Files& files, const std::string& folder, Wanted wanted) {
  Survey own{false, {look_in(files, folder, wanted)}};
  if (!own.folders[0].files.empty()) return own;
  Survey below{true, {}};
  for (const std::string& name : files.list(folder)) {
    const std::string path = join_path(folder, name);
    if (name.starts_with('.') || files.kind(path) != FileKind::kFolder) continue;
    Folder found = look_in(files, path, wanted);
    if (!found.files.empty()) below.folders.push_back(std::move(found));
  }
  return below.folders.empty() ? own : below;
}

std::string folder_name(const Files& files, std::string_view path) {
  std::string name(base_name(path.substr(0, path.find_last_not_of('/') + 1)));
  if (name != "." && name != "..") return name;
  return std::string(base_name(files.real_path(std::string(path))));
}

bool check_input(const std::string& path) {
  if (path.empty()) throw Error("cannot read a path that is empty");
  const bool is_folder = disk().kind(path) == FileKind::kFolder;
  if (::access(path.c_str(), is_folder ? R_OK | X_OK : R_OK) != 0) {
    throw_errno("cannot read " + path);
  }
  return is_folder;
}

}  // namespace footfall
