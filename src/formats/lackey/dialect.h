// The log of Valgrind's `--tool=lackey --trace-mem=yes`: lines of `I`, `L`, `S` or `M` and then
// `address,size`, among Valgrind's own `==pid==` lines.
#pragma once

#include "formats/text/dialect.h"

namespace footfall::lackey {

std::unique_ptr<text::Dialect> make_dialect(const text::Sample& sample);

}  // namespace footfall::lackey
