// DRAMsim3's traces: `0xADDRESS OPERATION cycle`.
#pragma once

#include "formats/text/dialect.h"

namespace footfall::dramsim {

std::unique_ptr<text::Dialect> make_dialect(const text::Sample& sample);

}  // namespace footfall::dramsim
