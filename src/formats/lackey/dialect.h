// The log of Valgrind's `--tool=lackey --trace-mem=yes`: lines of `I`, `L`, `S` or `M` and then
// `address,size`, among Valgrind's own `==pid==` lines.
#pragma once

#include "formats/text/dialect.h"

namespace footfall::lackey {

// The first line that the tool prints, which may follow any amount of the program's own output.
bool is_title(std::string_view line);

std::unique_ptr<text::Dialect> make_dialect(const text::Sample& sample);

}  // namespace footfall::lackey
