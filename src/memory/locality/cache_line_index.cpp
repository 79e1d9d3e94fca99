#include "memory/locality/cache_line_index.h"

#include "base/error.h"

namespace footfall {

void CacheLineIndex::number(std::span<const uint64_t> lines, uint32_t* numbers) {
  if (size() + lines.size() > kMaxLines) {
    throw Error("one process touches more than 2^31 lines; use a larger --line-size");
  }
  numbers_.number(lines, numbers);
}

}  // namespace footfall
