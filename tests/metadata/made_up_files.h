#pragma once

#include <map>

#include "base/error.h"
#include "metadata/files.h"

namespace footfall {

// One folder, /made/up, so that no test and no fuzzed `include` reaches a real file.
class MadeUpFiles final : public Files {
 public:
  explicit MadeUpFiles(std::map<std::string, std::string> files) : files_(std::move(files)) {}

  FileKind kind(const std::string& path) const override {
    return files_.contains(name_of(path)) ? FileKind::kFile
           : name_of(path).empty()        ? FileKind::kFolder
                                          : FileKind::kMissing;
  }

  std::string read(const std::string& path) const override {
    if (kind(path) != FileKind::kFile) throw Error("cannot read " + path);
    return files_.at(name_of(path));
  }

  std::vector<std::string> list(const std::string& folder) const override {
    std::vector<std::string> names;
    if (kind(folder) != FileKind::kFolder) return names;
    for (const auto& file : files_) names.push_back(file.first);
    return names;
  }

  std::string real_path(const std::string& path) const override {
    if (kind(path) == FileKind::kMissing) return "";
    return kind(path) == FileKind::kFolder ? "/made/up" : "/made/up/" + name_of(path);
  }

 private:
  static std::string name_of(std::string_view path) {
    while (path.starts_with("./")) path.remove_prefix(2);
    return std::string(path == "." ? "" : path);
  }

  std::map<std::string, std::string> files_;
};

}  // namespace footfall
