#pragma once

#include <optional>
#include <string_view>

#include "capture/engine/hook_kind.h"

namespace footfall {

// What the engine should make of calls to the function with this symbol, if anything.
std::optional<HookKind> hook_for(std::string_view symbol);

}  // namespace footfall
