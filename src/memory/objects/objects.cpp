#include "memory/objects/objects.h"

#include "memory/objects/object_map.h"

namespace footfall {

void ObjectType::merge(const ObjectType& other) {
  variable = std::max(variable, other.variable);
  alias = std::max(alias, other.alias);
  is_doubtful |= other.is_doubtful;
  may_be_header |= other.may_be_header;
  if (has_elements && other.has_elements) {
    is_doubtful |= type != other.type || is_array != other.is_array;
  } else if (!has_elements && (other.has_elements || type < other.type)) {
    type = other.type;
    has_elements = other.has_elements;
    is_array = other.is_array;
  }
}

ObjectId Objects::find_or_add(const ObjectName& name, size_t most) {
  auto found = ids_.lower_bound(name);
  if (found != ids_.end() && found->first == name) return found->second;
  is_full_ |= count() >= most;
  if (count() >= most) return 0;
  found = ids_.emplace_hint(found, name, names_.size());
  names_.push_back(&found->first);
  sizes_.emplace_back();
  types_.emplace_back();
  has_fields_.push_back(0);
  return found->second;
}

ObjectId Objects::intern(const ObjectName& name) { return find_or_add(name, kMaxObjects); }

ObjectId Objects::merge(const ObjectName& name, const ObjectSize& more, const ObjectType& type,
                        bool was_full) {
  is_full_ |= was_full;
  const ObjectId id = find_or_add(name, UINT32_MAX);
  ObjectSize& size = sizes_[id];
  size = {size.allocations + more.allocations, size.allocated_bytes + more.allocated_bytes,
          std::max(size.peak_bytes, more.peak_bytes), size.is_one_block && more.is_one_block,
          size.is_resized || more.is_resized};
  types_[id].merge(type);
  has_fields_[id] = types_[id].has_fields() ? 1 : 0;
  return id;
}

void Objects::add_label(ObjectId id, const DataLabel& label) {
  if (id == 0) return;
  const bool had_fields = types_[id].has_fields();
  const bool might_be_header = types_[id].may_be_header;
  const bool may_be_header = label.extent == Extent::kArrayOrFirst;
  types_[id].merge({label.variable, label.type, label.alias, label.extent != Extent::kNone,
                    label.extent == Extent::kArray || may_be_header, may_be_header});
  has_fields_[id] = types_[id].has_fields() ? 1 : 0;
  const bool is_changed = !had_fields || might_be_header != types_[id].may_be_header;
  if (is_changed && types_[id].has_fields() && sizes_[id].allocations > 0) ++late_types_;
}

}  // namespace footfall
