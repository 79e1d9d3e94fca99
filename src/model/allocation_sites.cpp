#include "model/allocation_sites.h"

#include <algorithm>

#include "base/text.h"
#include "model/function_name.h"

namespace footfall {

namespace {

constexpr size_t kMostFramesToSearch = 24;

Frame as_site(const Frame* frame) {
  if (frame == nullptr) return {};
  return {.return_address = frame->return_address, .caller = frame->caller, .line = frame->line};
}

}  // namespace

bool names_caller(const Event& event) {
  return event.kind == EventKind::kAllocatorCall ||
         (event.kind == EventKind::kMap &&
          (event.values[3] & (kMapByAllocator | kMapForStack | kMapFound)) == 0);
}

bool is_named_wrapper(Catalog& catalog, std::string_view function) {
  bool is_named = false;
  for (auto& [name, is_met] : catalog.wrappers) {
    if (names_function(name, function)) is_named = is_met = true;
  }
  return is_named;
}

std::map<std::string, std::string> unmet_wrappers(const Catalog& catalog) {
  std::map<std::string, std::string> warnings;
  for (const auto& [name, is_met] : catalog.wrappers) {
    if (!is_met)
      warnings[name] =
          "--alloc-fn " + excerpt(name) + " had no effect: no object's site is in that function";
  }
  return warnings;
}

const Frame* SiteFinder::innermost_own(std::span<const Frame> frames) {
  using enum CodeOrigins::Origin;
  frames = frames.last(std::min(frames.size(), kMostFramesToSearch));
  const Frame* first = nullptr;
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    const CodeOrigins::Origin origin = origins_.of({frame->caller, frame->line});
    if (origin == kWithoutLines && first == nullptr) first = &*frame;
    if (origin != kUser) continue;
    // In a file that has lines, code without any has been linked in from a library.
    const auto module = [&](const Frame& of) -> const std::string& {
      return catalog_.function(of.caller).module;
    };
    return first == nullptr || module(*first) == module(*frame) ? &*frame : first;
  }
  return first;
}

const SiteFinder::Unwrapped& SiteFinder::unwrapped(const AllocationSite& site) {
  const auto [found, is_new] = unwrapped_.try_emplace(
      {site.caller.return_address, site.caller.caller, site.caller.line, site.label},
      Unwrapped{site});
  Unwrapped& result = found->second;
  if (!is_new) return result;
  DataLabel label = catalog_.label(site.label);
  result.is_wrapper = is_named_wrapper(catalog_, catalog_.function(site.caller.caller).name);
  auto call = label.inlined_calls.begin();
  for (; call != label.inlined_calls.end() && is_named_wrapper(catalog_, call->function); ++call)
    result.site.caller.line = catalog_.intern(SourceLine{call->file, call->line});
  if (!result.is_wrapper && call == label.inlined_calls.begin()) return result;
  label.variable.clear();
  label.inlined_calls.clear();
  result.site.label = catalog_.intern(label);
  return result;
}

AllocationSite SiteFinder::site_of(const Event& event, std::span<const Frame> frames) {
  if (event.caller == nullptr && catalog_.namer != nullptr) {
    const bool is_call = event.kind == EventKind::kAllocatorCall;
    return catalog_.namer->site_of(
        frames, is_call ? static_cast<Delivery>(event.values[1]) : Delivery::kReturned);
  }
  AllocationSite site{event.caller != nullptr ? *event.caller : as_site(innermost_own(frames)),
                      event.label};
  if (catalog_.wrappers.empty() || catalog_.namer != nullptr) return site;
  while (true) {
    const auto& [kept, is_wrapper] = unwrapped(site);
    if (!is_wrapper) return kept;
    const auto own = std::find_if(frames.rbegin(), frames.rend(), [&](const Frame& frame) {
      return frame.return_address == site.caller.return_address;
    });
    frames = frames.first(own == frames.rend() ? 0 : frames.rend() - own - 1);
    const Frame* const outer = innermost_own(frames);
    if (outer == nullptr) return site;
    site = {as_site(outer), kept.label};
  }
}

}  // namespace footfall
