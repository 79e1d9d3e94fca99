#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace footfall {

// What cpuid tells the program.
enum class ProgramIsa : uint8_t { kV2, kV3, kV4, kHost };
constexpr std::array<std::string_view, 4> kIsaNames = {"x86-64-v2", "x86-64-v3", "x86-64-v4",
                                                       "host"};

// Throws unless this processor has every instruction of the level.
void check_host_has(ProgramIsa isa);

// What this processor tells libraries that choose their code by it: its maker, and the features
// that the C library, the BLAS libraries and their like ask for.
std::vector<std::string> host_features();

}  // namespace footfall
