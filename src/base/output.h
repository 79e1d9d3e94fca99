#pragma once

#include <string>
#include <string_view>

#include "base/descriptor.h"

namespace footfall {

// Throws unless `path` can be written. Long work calls this first, so as not to be wasted.
void check_writable(const std::string& path);

// Whether two paths lead to one file, or would once it is made.
bool same_file(const std::string& a, const std::string& b);

// Writes under a temporary name and renames, so that `path` is never half written.
// "-" is standard output; a device or pipe is written in place.
void replace_file(const std::string& path, std::string_view content);

// Opens `path` empty, for output that must be readable while it grows. "-" is standard output.
Descriptor create_file(const std::string& path);

}  // namespace footfall
