#include "capture/valgrind/hooks.h"

#include <algorithm>
#include <array>
#include <utility>

namespace footfall {

namespace {

constexpr std::array<std::pair<std::string_view, FfHookKind>, 14> kCFunctions = {{
    {"malloc", kFfAllocates},
    {"valloc", kFfAllocates},
    {"pvalloc", kFfAllocates},
    {"calloc", kFfAllocatesArray},
    {"memalign", kFfAllocatesAligned},
    {"aligned_alloc", kFfAllocatesAligned},
    {"posix_memalign", kFfAllocatesInto},
    {"realloc", kFfReallocates},
    {"reallocarray", kFfReallocatesArray},
    {"free", kFfFrees},
    {"free_sized", kFfFrees},
    {"free_aligned_sized", kFfFrees},
    {"pthread_join", kFfJoins},
    {"thrd_join", kFfJoins},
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

std::optional<FfHookKind> hook_for(std::string_view symbol) {
  symbol = symbol.substr(0, symbol.find('@'));
  if (symbol.starts_with("_Znwm") || symbol.starts_with("_Znam")) {
    if (are_standard(symbol.substr(4))) return kFfAllocates;
  } else if (symbol.starts_with("_ZdlPv") || symbol.starts_with("_ZdaPv")) {
    if (are_standard(symbol.substr(6))) return kFfFrees;
  }
  const auto* const found =
      std::ranges::find(kCFunctions, symbol, [](auto& entry) { return entry.first; });
  return found != kCFunctions.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace footfall
