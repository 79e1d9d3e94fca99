// The JSON of `footfall meta` and of --build-dir, in MemSysExplorer's shapes. A key that those
// lack appears only where it has something to say.
#pragma once

#include <string>
#include <vector>

#include "metadata/environment.h"

namespace footfall {

enum class Topic { kEnvironment, kMakefile, kFlags, kAll };

struct Document {
  std::string json;
  std::vector<std::string> inputs;  // every file that was read for it
};

// Throws Error if `path` cannot be read. A file that was only found, in a folder or by an
// `include`, and cannot be read is reported in the JSON.
Document describe_topic(Topic topic, const std::string& path, EnvironmentPolicy policy);

// For RunMetadata::build. Throws Error unless `folder` has Makefiles that can be read.
std::string build_of_run(const std::string& folder, EnvironmentPolicy policy);

}  // namespace footfall
