#include "capture/engine/hooks.h"

#include <algorithm>
#include <array>
#include <utility>

namespace footfall {

namespace {

constexpr std::array<std::pair<std::string_view, HookKind>, 14> kCFunctions = {{
    {"malloc", HookKind::kAllocates},
    {"valloc", HookKind::kAllocates},
    {"pvalloc", HookKind::kAllocates},
    {"calloc", HookKind::kAllocatesArray},
    {"memalign", HookKind::kAllocatesAligned},
    {"aligned_alloc", HookKind::kAllocatesAligned},
    {"posix_memalign", HookKind::kAllocatesInto},
    {"realloc", HookKind::kReallocates},
    {"reallocarray", HookKind::kReallocatesArray},
    {"free", HookKind::kFrees},
    {"free_sized", HookKind::kFrees},
    {"free_aligned_sized", HookKind::kFrees},
    {"pthread_join", HookKind::kJoins},
    {"thrd_join", HookKind::kJoins},
}};

// Whether these mangled parameters are those of a standard form of new or delete. Placement forms
// and a program's own take others.
bool are_standard(std::string_view parameters) {
  for (const std::string_view part : {"m", "St11align_val_t", "RKSt9nothrow_t"}) {
    if (parameters.starts_with(part)) parameters.remove_prefix(part.size());
  }
  return parameters.empty();
}

}  // namespace

std::optional<HookKind> hook_for(std::string_view symbol) {
  symbol = symbol.substr(0, symbol.find('@'));
  if (symbol.starts_with("_Znwm") || symbol.starts_with("_Znam")) {
    if (are_standard(symbol.substr(4))) return HookKind::kAllocates;
  } else if (symbol.starts_with("_ZdlPv") || symbol.starts_with("_ZdaPv")) {
    if (are_standard(symbol.substr(6))) return HookKind::kFrees;
  }
  const auto* const found =
      std::ranges::find(kCFunctions, symbol, [](auto& entry) { return entry.first; });
  return found != kCFunctions.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace footfall
