// Pin's pinatrace.out: `0xIP: R 0xADDRESS`, with a size and a value after it in the SimpleExamples
// version. People edit the tool, so the instruction may be missing, addresses may be decimal, and
// `; TID: n` may follow.
#pragma once

#include "formats/text/dialect.h"

namespace footfall::pinatrace {

std::unique_ptr<text::Dialect> make_dialect(const text::Sample& sample);

}  // namespace footfall::pinatrace
