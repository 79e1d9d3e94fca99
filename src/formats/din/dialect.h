// Dinero's traces: the traditional `label address`, and the extended `kind address size`. All
// numbers are hex, and whatever follows them is a comment.
#pragma once

#include "formats/text/dialect.h"

namespace footfall::din {

std::unique_ptr<text::Dialect> make_dialect(const text::Sample& sample);

}  // namespace footfall::din
