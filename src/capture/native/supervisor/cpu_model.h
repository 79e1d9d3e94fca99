// The processor that --isa shows a program. It is the same on every machine, down to its name and
// its caches, because libraries choose their code and their thresholds by those too.
#pragma once

#include <array>

#include "capture/native/protocol/messages.h"

namespace footfall::native {

// eax, ebx, ecx and edx. `isa` is not kHost.
std::array<uint32_t, 4> modelled_cpuid(ProgramIsa isa, uint32_t leaf, uint32_t subleaf);

// XCR0: the parts of the processor's state that xsave can save.
uint64_t enabled_state(ProgramIsa isa);

}  // namespace footfall::native
