// Text traces: one access a line, as `timestamp,addr,op,size` or under a header that names the
// columns. docs/inputs.md lists the spellings.
#pragma once

#include <optional>

#include "base/lines.h"
#include "formats/text/layout.h"
#include "model/import.h"

namespace footfall::text {

// How much of a file decides its layout.
constexpr size_t kSampleBytes = 1 << 20;

// `radix` is that of addresses without 0x; otherwise the file shows it. A line that should be an
// access and is not is a loss. Throws if no line is one.
void read(LineReader& lines, std::optional<Radix> radix, const Import& import);

}  // namespace footfall::text
