// Wording for a report whose figures are sums over several process images.
#pragma once

#include <optional>
#include <string>

#include "memory/core/report.h"

namespace footfall {

// "101 processes", or "2 programs in 1 process" if the images differ only by exec.
std::string processes_in_words(const MemoryReport& memory);

// Returns nullopt if there is only one process image.
std::optional<std::string> note_on_sums(const MemoryReport& memory);

}  // namespace footfall
