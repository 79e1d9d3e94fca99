#include "analysis/context/objects.h"

#include "analysis/context/object_map.h"

namespace footfall {

bool Objects::is_full() const { return count() == kMaxObjects; }

ObjectId Objects::intern(const ObjectName& name) {
  auto found = ids_.lower_bound(name);
  if (found != ids_.end() && found->first == name) return found->second;
  if (is_full()) return 0;
  found = ids_.emplace_hint(found, name, names_.size());
  names_.push_back(&found->first);
  sizes_.emplace_back();
  return found->second;
}

uint64_t Objects::offset_in(const std::string& module, uint64_t address) const {
  const auto after = modules_.upper_bound({module, address, UINT64_MAX});
  if (after == modules_.begin()) return address;
  const LoadedModule& nearest = *std::prev(after);
  return nearest.path == module && address - nearest.start < nearest.bytes ? address - nearest.start
                                                                           : address;
}

}  // namespace footfall
