#include "capture/engine/hooks.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>

#include "base/text.h"

namespace footfall {

namespace {

using enum HookKind;

// The names of one kind are between spaces.
using Names = std::pair<HookKind, std::string_view>;

// jemalloc and tcmalloc also offer these with a prefix.
constexpr auto kUsualFunctions = std::to_array<Names>({
    {kAllocates, "malloc valloc pvalloc mallocx"},
    {kAllocatesArray, "calloc"},
    {kAllocatesAligned, "memalign aligned_alloc"},
    {kAllocatesInto, "posix_memalign"},
    {kReallocates, "realloc rallocx"},
    {kReallocatesArray, "reallocarray"},
    {kFrees, "free free_sized free_aligned_sized dallocx sdallocx"},
    {kJoins, "pthread_join thrd_join"},
});

// These follow "tc_".
constexpr auto kTcmallocFunctions = std::to_array<Names>({
    {kAllocates,
     "new newarray new_nothrow newarray_nothrow new_aligned newarray_aligned new_aligned_nothrow "
     "newarray_aligned_nothrow malloc_skip_new_handler"},
    {kFrees,
     "cfree delete deletearray delete_sized deletearray_sized delete_nothrow deletearray_nothrow "
     "delete_aligned deletearray_aligned delete_sized_aligned deletearray_sized_aligned"},
});

// These follow "mi_".
constexpr auto kMimallocFunctions = std::to_array<Names>({
    {kAllocates,
     "zalloc malloc_small zalloc_small malloc_aligned zalloc_aligned malloc_aligned_at "
     "zalloc_aligned_at new new_nothrow new_aligned new_aligned_nothrow"},
    {kAllocatesArray, "mallocn calloc_aligned calloc_aligned_at new_n"},
    {kAllocatesAligned,
     "heap_malloc heap_zalloc heap_malloc_small heap_malloc_aligned heap_zalloc_aligned "
     "heap_malloc_aligned_at heap_zalloc_aligned_at"},
    {kAllocatesArrayIn, "heap_calloc heap_mallocn heap_calloc_aligned heap_calloc_aligned_at"},
    {kReallocates,
     "reallocf rezalloc realloc_aligned rezalloc_aligned realloc_aligned_at rezalloc_aligned_at "
     "new_realloc"},
    {kReallocatesArray, "reallocn recalloc recalloc_aligned recalloc_aligned_at new_reallocn"},
    {kReallocatesIn,
     "heap_realloc heap_reallocf heap_rezalloc heap_realloc_aligned heap_rezalloc_aligned"},
    {kFrees, "cfree free_size free_aligned free_size_aligned"},
});

// These follow "__rust_".
constexpr auto kRustFunctions = std::to_array<Names>({
    {kAllocates, "alloc alloc_zeroed"},
    {kReallocatesSized, "realloc"},
    {kFrees, "dealloc"},
});

constexpr auto kOtherFunctions = std::to_array<Names>({
    {kMaps, "mmap mmap64"},
    {kLocksMemory, "mlockall"},
    {kStartsSanitizer, "__asan_init __lsan_init"},
});

using HookTable = std::unordered_map<std::string, HookKind>;

HookTable make_hook_table() {
  HookTable table;
  const auto add = [&](std::string_view prefix, std::span<const Names> functions) {
    for (const auto& [kind, names] : functions) {
      for (const std::string_view name : split(names, ' '))
        table.emplace(std::string(prefix).append(name), kind);
    }
  };
  for (const std::string_view prefix : {"", "je_", "_rjem_", "tc_", "mi_"})
    add(prefix, kUsualFunctions);
  add("tc_", kTcmallocFunctions);
  add("mi_", kMimallocFunctions);
  add("__rust_", kRustFunctions);
  add("", kOtherFunctions);
  return table;
}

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
  // Since 1.88, rustc mangles the names of its allocator's entry points.
  if (symbol.starts_with("_RNvC") && symbol.find("7___rustc") != symbol.npos)
    symbol.remove_prefix(std::min(symbol.rfind("__rust_"), symbol.size()));
  constexpr size_t kLongestName = 40;
  static const HookTable kTable = make_hook_table();
  const auto found =
      symbol.size() <= kLongestName ? kTable.find(std::string(symbol)) : kTable.end();
  return found != kTable.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace footfall
