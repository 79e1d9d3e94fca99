#include "memory/objects/objects.h"

#include "memory/objects/object_map.h"

namespace footfall {

ObjectId Objects::find_or_add(const ObjectName& name, size_t most) {
  auto found = ids_.lower_bound(name);
  if (found != ids_.end() && found->first == name) return found->second;
  is_full_ |= count() >= most;
  if (count() >= most) return 0;
  found = ids_.emplace_hint(found, name, names_.size());
  names_.push_back(&found->first);
  sizes_.emplace_back();
  return found->second;
}

ObjectId Objects::intern(const ObjectName& name) { return find_or_add(name, kMaxObjects); }

ObjectId Objects::merge(const ObjectName& name, const ObjectSize& more, bool was_full) {
  is_full_ |= was_full;
  const ObjectId id = find_or_add(name, UINT32_MAX);
  ObjectSize& size = sizes_[id];
  size = {size.allocations + more.allocations, size.allocated_bytes + more.allocated_bytes,
          std::max(size.peak_bytes, more.peak_bytes), size.is_one_block && more.is_one_block};
  return id;
}

}  // namespace footfall
