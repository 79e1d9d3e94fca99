#include "analysis/causes/wording.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "model/function_name.h"
#include "model/runtime_code.h"

namespace footfall {

namespace {

bool is_not_the_programs(const std::string& module, const std::string& file) {
  return is_runtime_library(module) || is_system_header(file);
}

// The program's own function from which most of the misses in library code are reached.
std::string own_caller(const CodePlace& place, const std::vector<FunctionCalls>& calls) {
  constexpr size_t kMostSteps = 32;
  if (!is_not_the_programs(place.module, place.file)) return "";
  size_t at = std::ranges::find_if(calls,
                                   [&](const FunctionCalls& row) {
                                     return row.function.name == place.function &&
                                            row.function.module == place.module;
                                   }) -
              calls.begin();
  for (size_t step = 0; step < kMostSteps && at < calls.size(); ++step) {
    const Function& function = calls[at].function;
    if (!is_not_the_programs(function.module, function.file)) return step > 0 ? function.name : "";
    std::pair<uint64_t, size_t> heaviest{0, calls.size()};
    for (size_t caller = 0; caller < calls.size(); ++caller) {
      for (const FunctionCalls::Callee& callee : calls[caller].callees) {
        const uint64_t misses = callee.inclusive.cost.misses[0];
        if (callee.function == at && caller != at && misses > heaviest.first)
          heaviest = {misses, caller};
      }
    }
    at = heaviest.second;
  }
  return "";
}

std::string place_in_words(const CodePlace& place, const Explanation& explanation) {
  const bool adds_function = !place.file.empty() && !place.function.empty();
  const std::string caller = own_caller(place, explanation.calls);
  return short_place(place) +
         (adds_function ? fmt::format(" ({})", brief_name(place.function)) : "") +
         (caller.empty() ? "" : " under " + brief_name(caller));
}

std::string object_in_words(const ObjectReport& object) {
  const ObjectName& identity = object.identity;
  switch (identity.kind) {
    case ObjectKind::kHeap:
      if (identity.module.empty())
        return identity.name == kAllocatorsOwn ? "the allocator's own memory" : "the heap";
      return fmt::format("the {} allocated at {}",
                         object.size.allocations == 1 ? "block" : "blocks",
                         short_place({identity.name, identity.module, identity.file, identity.line,
                                      identity.offset}));
    case ObjectKind::kGlobal:
      if (!identity.name.starts_with('[')) return "the global " + brief_name(identity.name);
      return fmt::format("static data in {}", base_name(identity.module));
    case ObjectKind::kStack:
      return identity.name == "main thread" ? "the stack" : "the stack of " + identity.name;
    case ObjectKind::kMapping:
      return identity.name.starts_with('[')
                 ? "mapped memory"
                 : fmt::format("the mapping of {}", base_name(identity.name));
    default:
      return "memory";
  }
}

std::string share_of_line(const Evidence& cell) {
  return fmt::format("{:.0f}%", 100 * cell.caused.line_use.value_or(1));
}

std::string capacity_advice(const Fault& fault, const ObjectReport& object,
                            const MemoryReport& memory) {
  const CacheShape& cache = memory.caches[fault.level].shape;
  const uint64_t cold = object.miss_curve.back().misses;
  const auto enough = std::ranges::find_if(object.miss_curve, [&](const CurvePoint& point) {
    return point.lines * memory.line_bytes > cache.size_bytes &&
           (point.misses - cold) * 10 <= fault.misses[fault.level];
  });
  const std::string would_fit = enough == object.miss_curve.end()
                                    ? ""
                                    : fmt::format(" A cache of {} would avoid most.",
                                                  short_bytes(enough->lines * memory.line_bytes));
  return would_fit +
         (fault.worst->pattern == Pattern::kIrregular
              ? " It is used in no regular order: make it smaller, or sort the work by address."
              : " Work on it in blocks that fit, join passes over it, or use smaller types.");
}

}  // namespace

std::string describe(const Fault& fault, const MemoryReport& memory,
                     const Explanation& explanation) {
  const Evidence& cell = *fault.worst;
  const ObjectReport& object = explanation.objects[cell.object];
  const CacheReport& cache = memory.caches[fault.level];
  const std::string place = place_in_words(cell.place, explanation);
  std::string data = object_in_words(object);
  for (const size_t other : fault.objects) {
    if (fault.objects.size() == 2 && other != cell.object)
      data += " and " + object_in_words(explanation.objects[other]);
  }
  if (fault.objects.size() > 2) data += " and " + counted(fault.objects.size() - 1, "other object");
  const std::string cost = fmt::format(
      "{} of {} misses", percent(fault.misses[fault.level], cache.misses()), cache.shape.name);
  const std::string stride = short_bytes(std::abs(cell.stride_bytes));
  switch (fault.kind) {
    case FindingKind::kLargeStride:
      return fmt::format(
          "{} walks {} in steps of {}, and uses {} of each line that it fetches: {}. {}", place,
          data, stride, share_of_line(cell), cost,
          cell.fetched_share >= 0.5
              ? "Swap the loops, so that the inner one goes along memory, or work in tiles."
              : "Swap the loops if it is a matrix, or keep the values that it needs side by side.");
    case FindingKind::kLowLineUse:
      return fmt::format(
          "{} walks {} in steps of {}, and uses only {} of each line that it fetches: {}. Move the "
          "fields "
          "that it needs into arrays of their own, or split off the rest.",
          place, data, stride, share_of_line(cell), cost);
    case FindingKind::kPointerChasing:
      return fmt::format(
          "{} follows a chain of links through {}, so each miss must wait for the one before: {}. "
          "Keep "
          "the items in an array, or allocate them in the order that they are visited.",
          place, data, cost);
    case FindingKind::kConflictMisses:
      return fmt::format(
          "{} uses {}{} at addresses that crowd into a few sets of a cache that has room for them: "
          "{}. Pad "
          "each row or array by {} bytes, so that they are not a multiple of {} apart{}.",
          place, data, cell.pattern == Pattern::kStrided ? " in steps of " + stride + "," : "",
          cost, memory.line_bytes,
          short_bytes(cell.pattern == Pattern::kStrided &&
                              cell.stride_bytes % memory.line_bytes == 0
                          ? std::min<uint64_t>(cell.stride_bytes & -cell.stride_bytes,
                                               cache.shape.size_bytes / cache.shape.ways)
                          : cache.shape.size_bytes / cache.shape.ways),
          cell.pattern == Pattern::kIrregular
              ? "; for a search, avoid a length that is a power of two"
              : "");
    default:
      return fmt::format("{} comes back to {} ({} touched) only after it has left the {} {}: {}.{}",
                         place, data, short_bytes(object.footprint_lines * memory.line_bytes),
                         short_bytes(cache.shape.size_bytes), cache.shape.name, cost,
                         capacity_advice(fault, object, memory));
  }
}

std::string describe(const SharingReport& sharing, const MemoryReport& memory,
                     const Explanation& explanation) {
  return fmt::format(
      "At {}, {} threads write different bytes of {} of {}: up to {} writes can each take the line "
      "from "
      "another core. Give each thread's data a line of its own with alignas({}), or add up in a "
      "local variable.",
      place_in_words(sharing.place, explanation), sharing.threads,
      sharing.lines == 1 ? "one line" : "the same " + counted(sharing.lines, "line"),
      object_in_words(explanation.objects[sharing.object]), short_count(sharing.contended_writes),
      memory.line_bytes);
}

}  // namespace footfall
