// ChampSim's traces: a fixed record for each instruction, with no header, sizes or threads.
#pragma once

#include <optional>
#include <string_view>

#include "base/input.h"
#include "model/import.h"

namespace footfall::champsim {

enum class Variant { kStandard, kCloudSuite };

// With no magic number, a trace shows only by its records all making sense.
std::optional<Variant> variant_of(std::string_view head);

void read(Input& input, Variant variant, const Import& import);

}  // namespace footfall::champsim
