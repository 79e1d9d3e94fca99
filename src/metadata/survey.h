// Finds the Makefiles and drivers that a path on the command line stands for.
#pragma once

#include <string>
#include <vector>

#include "metadata/files.h"

namespace footfall {

struct Folder {
  std::string name;
  std::string path;
  std::vector<std::string> files;  // names, the most important first
};

enum class Wanted { kMakefiles, kDriver };

struct Survey {
  bool by_subfolder = false;    // the folder has none of its own, and some subfolders do
  std::vector<Folder> folders;  // those subfolders; else the folder itself, perhaps with no files
};

Survey survey(const Files& files, const std::string& folder, Wanted wanted);

// Its last part, also where the path is "." or ends in a slash.
std::string folder_name(const Files& files, std::string_view path);

// Whether `path` is a folder. Throws Error unless it exists and may be read.
bool check_input(const std::string& path);

}  // namespace footfall
