#include "memory/findings/headers.h"

#include <map>
#include <tuple>

#include "model/runtime_code.h"

namespace footfall {

namespace {

// What one of the user's instructions does with an object.
struct InstructionUse {
  std::set<FieldSpan> spans;
  bool uses_first = false;
  uint64_t later_accesses = 0;
};

struct ArrayEvidence {
  std::map<std::tuple<uint64_t, uint32_t, bool>, InstructionUse> uses;  // by address, size and kind
  bool has_later_accesses = false;                                      // by any code

  // A header has code of its own, which never serves what follows it. If nothing has used the first
  // element, most accesses must keep to some of the fields, which those to other data would not.
  bool shows_array(const DataType& type) const {
    bool is_first_used = false;
    bool has_own_code = false;
    uint64_t all = 0;
    uint64_t to_fields = 0;
    for (const auto& [instruction, use] : uses) {
      const bool is_steady = use.spans.size() == 1;
      if (is_steady && use.uses_first && use.later_accesses > 0) return true;
      is_first_used |= use.uses_first;
      has_own_code |= use.uses_first && use.later_accesses == 0;
      all += use.later_accesses;
      if (is_steady && !use.spans.begin()->is_raw && use.spans.begin()->count < type.fields.size())
        to_fields += use.later_accesses;
    }
    return is_first_used ? !has_own_code : 2 * to_fields > all;
  }
};

}  // namespace

std::set<ObjectId> find_unproven_arrays(const Catalog& catalog, const Objects& objects,
                                        const CountTable& sites) {
  std::map<ObjectId, ArrayEvidence> evidence;
  for (const SiteId id : sites.busy_rows()) {
    const Site& site = catalog.site(id);
    if (site.fields == FieldSpan{} || !objects.type(site.object).may_be_header) continue;
    ArrayEvidence& object = evidence[site.object];
    object.has_later_accesses |= site.fields.is_later;
    if (is_runtime_function(catalog.function(site.place.function))) continue;
    InstructionUse& use =
        object.uses[{site.instruction_address - site.module_start, site.size, is_write(id)}];
    use.spans.insert(site.fields.in_any_element());
    use.uses_first |= !site.fields.is_later;
    if (site.fields.is_later) use.later_accesses += sites.at(id, "reads") + sites.at(id, "writes");
  }
  std::set<ObjectId> unproven;
  for (const auto& [id, object] : evidence) {
    if (object.has_later_accesses && !object.shows_array(objects.type(id).type))
      unproven.insert(id);
  }
  return unproven;
}

}  // namespace footfall
