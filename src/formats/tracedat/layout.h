// Where a trace.dat keeps each CPU's pages, and what it says of them: versions 6 and 7.
#pragma once

#include "base/input.h"
#include "formats/perf/tracepoints.h"
#include "formats/tracedat/clock.h"

namespace footfall::tracedat {

// A tracefs instance.
struct Buffer {
  struct Cpu {
    uint32_t number;
    uint64_t offset;
    uint64_t bytes;
  };

  std::string name;
  std::string clock;
  uint32_t page_bytes = 0;
  bool is_compressed = false;
  std::vector<Cpu> cpus{};
};

struct Layout {
  perf::Tracepoints tracepoints;
  std::string compression;
  std::string host;
  std::string kernel_release;
  Clock clock;
  std::vector<Buffer> buffers;
};

// Each throws BadData. The input must be one that can be read anywhere.
Layout read_layout(const Input& input);
// Moves `offset` past the block.
std::string read_compressed(const Input& input, const Layout& layout, uint64_t& offset);

}  // namespace footfall::tracedat
