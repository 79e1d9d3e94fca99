#include "capture/native/call_tracker.h"

#include <sys/mman.h>

#include <utility>

#include "capture/native/protocol/proc_files.h"

namespace footfall::native {

void CallTracker::enter(HookKind kind, const std::array<uint64_t, 3>& arguments,
                        const AllocationSite* site, ExecutionSink& sink) {
  using enum HookKind;
  const auto [first, second, third] = arguments;
  if (kind == kFrees) {
    // `delete` goes on to free() with the same block.
    if (std::exchange(last_freed_, first) != first && first != 0)
      sink.event({EventKind::kFree, {first}});
    return;
  }
  kind_ = kind;
  subject_ = first;
  if (kind == kJoins) return;
  if (kind == kMaps) {
    const bool is_plain =
        (third & (MAP_ANONYMOUS | MAP_SHARED | MAP_STACK | MAP_HUGETLB)) == MAP_ANONYMOUS;
    mapping_site_ = is_plain && site != nullptr ? std::optional(*site) : std::nullopt;
    bytes_ = round_up(second);
    return;
  }
  bytes_ = kind == kAllocates                                       ? first
           : kind == kAllocatesArray                                ? first * second
           : kind == kReallocatesArray || kind == kAllocatesArrayIn ? second * third
           : kind == kAllocatesAligned || kind == kReallocates      ? second
                                                                    : third;
  const bool frees_first =
      kind == kReallocates || kind == kReallocatesArray || kind == kReallocatesSized;
  const uint64_t old_block = frees_first ? first : kind == kReallocatesIn ? second : 0;
  sink.event({.kind = EventKind::kAllocatorCall,
              .values = {old_block, static_cast<uint64_t>(delivery_of(kind))},
              .caller = site != nullptr ? &site->caller : nullptr,
              .label = site != nullptr ? site->label : LabelId{}});
}

void CallTracker::leave(bool has_returned, uint64_t result, uint64_t stored, ExecutionSink& sink) {
  last_freed_ = 0;
  if (kind_ == HookKind::kMaps) {
    if (!has_returned || !mapping_site_ || result % kPageBytes != 0) return;
    sink.event({EventKind::kMap,
                {result, bytes_, 0, PROT_READ | PROT_WRITE},
                "",
                &mapping_site_->caller,
                mapping_site_->label});
  } else if (kind_ != HookKind::kJoins) {
    const uint64_t block = kind_ == HookKind::kAllocatesInto ? stored : result;
    sink.event({EventKind::kAllocate, {has_returned ? block : 0, bytes_}});
  } else if (has_returned && static_cast<uint32_t>(result) == 0) {
    sink.event({EventKind::kThreadJoin, {subject_}});
  }
}

}  // namespace footfall::native
