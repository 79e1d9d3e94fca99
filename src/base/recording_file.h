// Creating the file of a recording. A recording may have taken hours and cannot be made again, so
// it is never overwritten. It also tells much about a program, so only its owner may read it.
#pragma once

#include <string>

#include "base/descriptor.h"

namespace footfall {

// The name under which the file that is now at `path` is kept.
std::string older_name(const std::string& path);

// Throws if another footfall is writing a recording to `path`.
void refuse_if_being_written(const std::string& path);

// Opens `path` empty, with mode 0600, and refuses other writers for as long as the descriptor is
// open. A file that was there becomes `older_name(path)`. A stream is simply opened.
Descriptor create_recording(const std::string& path);

// Opens `path` with its content, or creates it with mode 0600, and refuses other writers for as
// long as the descriptor is open.
Descriptor lock_for_recording(const std::string& path);

}  // namespace footfall
