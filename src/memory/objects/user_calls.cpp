#include "memory/objects/user_calls.h"

namespace footfall {

uint32_t UserCalls::number_of(const Frame& call) {
  const Place place{call.caller, call.line};
  if (call.line == SourceLineId{} || origins_.of(place) != CodeOrigins::Origin::kUser) return 0;
  const auto [found, is_new] = numbers_.try_emplace({place.function, place.line}, places_.size());
  if (is_new) places_.push_back(place);
  return found->second;
}

[[gnu::noinline]] SiteId UserCalls::charged(uint32_t call, SiteId site) {
  const uint64_t key = uint64_t{call} << 32 | site;
  if (const auto found = sites_.find(key); found != sites_.end()) return found->second;
  Site own = catalog_.site(site);
  if (is_full() || origins_.of(own.place) != CodeOrigins::Origin::kLibrary) return site;
  own.caller = places_[call];
  return sites_[key] = catalog_.intern(own, is_write(site));
}

}  // namespace footfall
