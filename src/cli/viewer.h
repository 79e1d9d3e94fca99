#pragma once

#include <string>

namespace footfall::cli {

// Hands a file to the desktop, and does not wait for its window. Returns why it could not, if so.
std::string open_in_viewer(const std::string& path);

}  // namespace footfall::cli
