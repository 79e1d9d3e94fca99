#include "naming/containers.h"

#include <algorithm>

#include "base/text.h"

namespace footfall::naming {

namespace {

constexpr int kMostBaseDepth = 8;

bool is_template_among(const TypeDie& named, std::string_view list) {
  const TypeDie type = peeled(named);
  const std::string_view name = type ? text_of(*type) : "";
  return std::ranges::count(split(list, ' '), name.substr(0, name.find('<'))) > 0;
}

// These are the names of libstdc++ and of libc++.
std::optional<uint64_t> offset_of_value(const TypeDie& node, int depth = 0) {
  if (!is_struct(node) || depth > kMostBaseDepth) return std::nullopt;
  for (const Member& member : members_of(*peeled(node))) {
    if (member.name == "_M_storage" || member.name == "__value_") return member.offset;
    if (!member.name.empty() && member.name != "_M_impl") continue;
    if (const auto inner = offset_of_value(member.type, depth + 1)) return member.offset + *inner;
  }
  return std::nullopt;
}

// libc++ wraps a map's pairs once more.
TypeDie without_wrapper(const TypeDie& value) {
  if (!is_template_among(value, "__value_type __hash_value_type")) return value;
  const std::vector<Member> members = members_of(*peeled(value));
  return members.size() == 1 ? members[0].type : value;
}

}  // namespace

void ContainerReader::take_allocated(const TypeDie& type) {
  if (is_template_among(
          type,
          "_Hash_node _Rb_tree_node _List_node _Fwd_list_node _Sp_counted_ptr_inplace "
          "__hash_node __tree_node __list_node __forward_list_node")) {
    const std::optional<uint64_t> offset = offset_of_value(type);
    elements_ = {without_wrapper(template_argument(*peeled(type))),
                 {offset.value_or(0)},
                 offset ? Extent::kFirst : Extent::kNone};
  } else if (is_pointer(type) &&
             is_template_among(type_of(peeled(type)), "_Hash_node_base __hash_node_base")) {
    elements_ = {std::nullopt, {}, Extent::kNone};
  } else {
    elements_ = {type};
  }
}

void ContainerReader::add(const CallTrace& trace, size_t scope, ModuleCode& code) {
  const auto& [function, file, line, is_inlined] = trace.scopes()[scope];
  if (!function || file == nullptr) return;
  const TypeDie result = type_of(function);
  if (!elements_ && text_of(*function) == "allocate" && is_pointer(result) &&
      peeled(type_of(peeled(result))))
    return take_allocated(type_of(peeled(result)));

  // The buckets of a hash table go by the type of its values.
  if (elements_ && !elements_->type) {
    const LocalVariable* const pointer = code.variables_of(*function).object_pointer();
    const TypeDie owner =
        pointer != nullptr ? peeled(type_of(peeled(pointer->type()))) : std::nullopt;
    if (is_template_among(owner, "_Hashtable"))
      elements_->type = template_argument(*owner, "_Value");
    if (is_template_among(owner, "__hash_table"))
      elements_->type = without_wrapper(template_argument(*owner));
  }

  // rustc merges RawVec's functions for types of one size, so only the Vec around it is certain.
  const bool is_raw_vec = file->find("/alloc/src/raw_vec") != std::string::npos;
  if (is_in_raw_vec_ && !is_raw_vec && !std::exchange(has_left_raw_vec_, true) &&
      file->find("/alloc/src/vec/") != std::string::npos) {
    if (const TypeDie type = template_argument(*function, "T")) elements_ = {type};
  }
  is_in_raw_vec_ |= is_raw_vec;
}

}  // namespace footfall::naming
