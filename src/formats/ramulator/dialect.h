// Ramulator's traces. Memory mode has `0xADDRESS R`. CPU mode has `gap read [writeback]`, or where
// no cache has filtered it `gap address R`; the gap counts instructions that access nothing.
#pragma once

#include "formats/text/dialect.h"

namespace footfall::ramulator {

std::unique_ptr<text::Dialect> make_dialect(const text::Sample& sample);

}  // namespace footfall::ramulator
