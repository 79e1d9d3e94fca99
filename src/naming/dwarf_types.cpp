#include "naming/dwarf_types.h"

#include <algorithm>
#include <bit>

#include "model/runtime_code.h"

namespace footfall::naming {

namespace {

constexpr int kMostTypeDepth = 24;

bool is_plain_array(const TypeDie& type) {
  return type && tag_of(*type) == DW_TAG_array_type && !has_attribute(*type, DW_AT_data_location) &&
         !has_attribute(*type, DW_AT_GNU_vector);
}

bool is_in_c(Dwarf_Die die) {
  Dwarf_Die unit;
  const int language = dwarf_srclang(dwarf_diecu(&die, &unit, nullptr, nullptr));
  return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
         language == DW_LANG_C11;
}

// dwarf_decl_file() aborts on some split units.
const char* file_of(Dwarf_Die die) {
  Dwarf_Die unit;
  Dwarf_Files* files = nullptr;
  size_t count = 0;
  const std::optional<Dwarf_Word> number = number_of(die, DW_AT_decl_file);
  if (!number || dwarf_getsrcfiles(dwarf_diecu(&die, &unit, nullptr, nullptr), &files, &count) != 0)
    return nullptr;
  return dwarf_filesrc(files, *number, nullptr, nullptr);
}

// GCC spells these in an order of its own.
std::string usual_spelling(std::string_view name) {
  static const std::unordered_map<std::string_view, std::string_view> kSpellings = {
      {"short int", "short"},         {"short unsigned int", "unsigned short"},
      {"long int", "long"},           {"long unsigned int", "unsigned long"},
      {"long long int", "long long"}, {"long long unsigned int", "unsigned long long"}};
  const auto found = kSpellings.find(name);
  return std::string(found != kSpellings.end() ? found->second : name);
}

// The typedefs that lead to a type, outermost first.
std::vector<Dwarf_Die> typedefs_of(TypeDie type) {
  std::vector<Dwarf_Die> all;
  const TypeDie last = peeled(type);
  for (int depth = 0; type && last && type->addr != last->addr && depth < kMostTypeDepth; ++depth) {
    if (tag_of(*type) == DW_TAG_typedef) all.push_back(*type);
    type = type_of(type);
  }
  return all;
}

uint64_t alignment_of(const TypeDie& named, int depth = 0) {
  const TypeDie type = peeled(element_of(named));
  if (!type || depth > kMostTypeDepth) return 1;
  uint64_t alignment = std::max(number_of(*type, DW_AT_alignment).value_or(1),
                                number_of(*named, DW_AT_alignment).value_or(1));
  if (is_struct(type)) {
    for (const Member& member : members_of(*type))
      alignment = std::max(alignment, alignment_of(member.type, depth + 1));
  } else {
    const bool is_complex = number_of(*type, DW_AT_encoding) == DW_ATE_complex_float;
    alignment = std::max(alignment, is_pointer(type) ? 8 : size_of(type) / (is_complex ? 2 : 1));
  }
  return std::bit_floor(std::min<uint64_t>(alignment, kMaxTypeBytes));
}

// A packed struct has members at offsets that their types would not have.
uint32_t alignment_at(uint64_t offset, uint64_t natural) {
  return std::min(natural, uint64_t{1} << std::countr_zero(offset | kMaxTypeBytes));
}

void join_overlapping(std::vector<Field>& fields) {
  std::ranges::stable_sort(fields, {}, &Field::offset);
  std::vector<Field> joined;
  for (Field& field : fields) {
    if (joined.empty() || field.offset >= joined.back().end()) {
      if (!joined.empty() && joined.back().size == 0) joined.pop_back();
      joined.push_back(std::move(field));
      continue;
    }
    Field& last = joined.back();
    last = {last.name + "|" + field.name, last.offset,
            std::max(last.end(), field.end()) - last.offset,
            std::max(last.alignment, alignment_at(last.offset, field.alignment))};
  }
  fields = std::move(joined);
}

}  // namespace

TypeDie peeled(TypeDie type) {
  for (int depth = 0; type && depth < kMaxDieDepth; ++depth) {
    Dwarf_Die plain;
    if (dwarf_peel_type(&*type, &plain) != 0) return std::nullopt;
    // With -fdebug-types-section, the unit has only a reference to the definition.
    type = reference_of(plain, DW_AT_signature);
    if (!type) return plain;
  }
  return std::nullopt;
}

bool is_pointer(const TypeDie& named) {
  const TypeDie type = peeled(named);
  return type &&
         (tag_of(*type) == DW_TAG_pointer_type ||
          (tag_of(*type) == DW_TAG_array_type && has_attribute(*type, DW_AT_data_location)));
}

bool is_pointer_or_reference(const TypeDie& named) {
  const TypeDie type = peeled(named);
  return type && (is_pointer(type) || tag_of(*type) == DW_TAG_reference_type ||
                  tag_of(*type) == DW_TAG_rvalue_reference_type);
}

bool is_struct(const TypeDie& named) {
  const TypeDie type = peeled(named);
  const int tag = type ? tag_of(*type) : 0;
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool is_smart_pointer(const TypeDie& named) {
  const TypeDie type = peeled(named);
  const std::string_view name = type ? text_of(*type) : "";
  return name.starts_with("unique_ptr<") || name.starts_with("shared_ptr<");
}

uint64_t size_of(const TypeDie& named) {
  TypeDie type = peeled(named);
  if (is_pointer_or_reference(type)) return number_of(*type, DW_AT_byte_size).value_or(8);
  Dwarf_Word bytes = 0;
  return type && dwarf_aggregate_size(&*type, &bytes) == 0 ? bytes : 0;
}

bool is_polymorphic(const TypeDie& named) {
  const TypeDie type = peeled(named);
  return is_struct(type) && has_attribute(*type, DW_AT_containing_type);
}

TypeDie template_argument(const Dwarf_Die& die, std::string_view name) {
  TypeDie found;
  const auto look = [&](const Dwarf_Die& child) {
    if (!found && tag_of(child) == DW_TAG_template_type_parameter &&
        (name.empty() || text_of(child) == name))
      found = type_of(child);
  };
  TypeDie owner = die;
  for (int depth = 0; owner && !found && depth < kMostTypeDepth; ++depth) {
    for_each_child(*owner, look);
    Dwarf_Die current = *owner;
    owner = reference_of(current, dwarf_hasattr(&current, DW_AT_abstract_origin) != 0
                                      ? DW_AT_abstract_origin
                                      : DW_AT_specification);
  }
  return found;
}

TypeDie element_of(TypeDie type) {
  for (int depth = 0; depth < kMostTypeDepth; ++depth) {
    const TypeDie plain = peeled(type);
    const std::vector<Member> members = is_struct(plain) && text_of(*plain).starts_with("array<")
                                            ? members_of(*plain)
                                            : std::vector<Member>();
    if (members.size() != 1 && !is_plain_array(plain)) break;
    type = members.size() == 1 ? members[0].type : type_of(plain);
  }
  return type;
}

std::vector<Member> members_of(const Dwarf_Die& type) {
  std::vector<Member> members;
  bool is_fixed = true;
  for_each_child(type, [&](const Dwarf_Die& die) {
    const int tag = tag_of(die);
    is_fixed &= tag != DW_TAG_variant_part;
    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
        has_attribute(die, DW_AT_declaration))
      return;
    const std::optional<Dwarf_Word> offset = number_of(die, DW_AT_data_member_location);
    is_fixed &= offset || !has_attribute(die, DW_AT_data_member_location);
    Member member{text_of(die), type_of(die), offset.value_or(0), size_of(type_of(die))};
    if (const std::optional<Dwarf_Word> bits = number_of(die, DW_AT_bit_size)) {
      // DWARF 4 counts from the top of the unit of storage.
      const uint64_t unit = number_of(die, DW_AT_byte_size).value_or(member.bytes);
      const uint64_t first = number_of(die, DW_AT_data_bit_offset)
                                 .value_or(8 * (member.offset + unit) - *bits -
                                           number_of(die, DW_AT_bit_offset).value_or(0));
      member = {member.name, member.type, first / 8, (first % 8 + *bits + 7) / 8, true};
    }
    members.push_back(member);
  });
  return is_fixed ? members : std::vector<Member>();
}

// An entry does not know its parent. Entries are stored in preorder, so a search by address finds
// it.
std::string TypeReader::scope_of(Dwarf_Die die) {
  std::string scope;
  if (is_in_c(die)) return scope;
  die = reference_of(die, DW_AT_specification).value_or(die);
  Dwarf_Die parent;
  if (dwarf_diecu(&die, &parent, nullptr, nullptr) == nullptr) return scope;
  for (int depth = 0; depth < kMaxDieDepth; ++depth) {
    const auto [found, is_new] = children_.try_emplace(parent.addr);
    std::vector<Dwarf_Die>& children = found->second;
    if (is_new) for_each_child(parent, [&](const Dwarf_Die& child) { children.push_back(child); });
    const auto after = std::ranges::upper_bound(children, die.addr, {}, &Dwarf_Die::addr);
    if (after == children.begin() || after[-1].addr == die.addr) break;
    parent = after[-1];
    const bool is_named_scope = tag_of(parent) == DW_TAG_namespace || is_struct(parent);
    if (!is_named_scope) scope.clear();
    if (is_named_scope && !text_of(parent).empty()) scope.append(text_of(parent)).append("::");
  }
  return scope;
}

std::string TypeReader::name_of(const TypeDie& named, int depth) {
  const TypeDie type = peeled(named);
  if (!type || depth > kMostTypeDepth) return "void";
  const int tag = tag_of(*type);
  const std::string_view own = text_of(*type);
  if (tag == DW_TAG_base_type) return usual_spelling(own);
  if (tag == DW_TAG_subroutine_type) return "function";
  if (tag == DW_TAG_array_type) return name_of(type_of(type), depth + 1) + "[]";
  if (is_pointer_or_reference(type) && own.empty()) {
    const std::string target = name_of(type_of(type), depth + 1);
    return target + (target.ends_with('*') ? "" : " ") + (is_pointer(type) ? "*" : "&");
  }
  if (!own.empty()) return scope_of(*type).append(own);
  const std::vector<Dwarf_Die> typedefs = typedefs_of(named);
  return typedefs.empty() ? "" : scope_of(typedefs.back()).append(text_of(typedefs.back()));
}

bool TypeReader::begins_with(const TypeDie& outer, const TypeDie& inner) {
  TypeDie first = outer;
  for (int depth = 0; depth < kMostTypeDepth && is_struct(first); ++depth) {
    const std::vector<Member> members = members_of(*peeled(first));
    const auto head = std::ranges::find_if(members, [&](const Member& member) {
      return member.offset == 0 && member.bytes >= size_of(inner);
    });
    if (head == members.end()) return false;
    if (first = head->type; are_same(first, inner)) return true;
  }
  return false;
}

const TypeReader::HeldTypes& TypeReader::held_by(const TypeDie& named, int depth) {
  const TypeDie type = peeled(named);
  const auto [found, is_new] = held_.try_emplace(type ? type->addr : nullptr);
  HeldTypes& held = found->second;
  if (!is_new || !type || !is_struct(type) || depth > kMostTypeDepth) return held;
  for (const Member& member : members_of(*type)) {
    const TypeDie element = element_of(member.type);
    held[name_of(element)] = is_struct(element) && !is_library_class(element);
    for (const auto& inner : HeldTypes(held_by(element, depth + 1))) held.insert(inner);
  }
  return held;
}

bool TypeReader::is_library_class(const TypeDie& named) {
  TypeDie type = peeled(named);
  if (!is_struct(type)) return false;
  const auto [found, is_new] = is_library_.try_emplace(type->addr);
  if (!is_new || is_in_c(*type)) return found->second;
  const std::string scope = scope_of(*type);
  for (const std::string_view start : {"std::", "__gnu_cxx::", "alloc::", "core::", "hashbrown::"})
    found->second |= scope.starts_with(start);
  const char* const file = found->second ? nullptr : file_of(*type);
  return found->second |= file != nullptr && is_system_header(file);
}

void TypeReader::add_fields(const Dwarf_Die& type, uint64_t offset, const std::string& prefix,
                            std::vector<Field>& fields, int depth) {
  const bool is_pair = is_library_class(type) && text_of(type).starts_with("pair<");
  for (const Member& member : members_of(type)) {
    const TypeDie plain = peeled(member.type);
    const uint64_t at = offset + member.offset;
    const std::string name = prefix + std::string(member.name);
    // The members of a base class are the type's own, and a map's value is what its user cares for.
    const bool is_opened =
        member.name.empty() ? !is_library_class(plain) : is_pair && !is_library_class(plain);
    if (is_struct(plain) && is_opened && member.bytes > 0 && depth < kMostTypeDepth) {
      add_fields(*plain, at, member.name.empty() ? prefix : name + ".", fields, depth + 1);
    } else if (at + member.bytes <= kMaxTypeBytes &&
               (!is_struct(plain) || member.bytes != 1 || !members_of(*plain).empty())) {
      const TypeDie element = element_of(plain);
      const bool is_scalar = !is_struct(element) && !member.is_bit_field && size_of(element) <= 8 &&
                             size_of(element) <= alignment_of(element);
      fields.push_back({member.name.empty() ? brief_type_name(name_of(plain)) : name,
                        static_cast<uint32_t>(at), static_cast<uint32_t>(member.bytes),
                        alignment_at(at, member.is_bit_field ? 1 : alignment_of(member.type)),
                        static_cast<uint32_t>(is_scalar ? size_of(element) : 0)});
      // The size of a Fortran array's descriptor is not given.
      if (member.bytes == 0 && !is_plain_array(plain)) fields.back().size = 1;
    }
  }
}

DataType TypeReader::layout_of(const TypeDie& named) {
  const TypeDie type = peeled(named);
  const uint64_t bytes = size_of(type);
  if (!type || bytes > kMaxTypeBytes) return {};
  DataType layout{name_of(named), static_cast<uint32_t>(bytes),
                  alignment_at(bytes, alignment_of(named))};
  if (!is_struct(type) || bytes == 0 ||
      (is_library_class(type) && !text_of(*type).starts_with("pair<")))
    return layout;
  add_fields(*type, 0, "", layout.fields, 0);
  join_overlapping(layout.fields);
  // Before C99, an array of one element stood for a flexible member.
  if (const std::vector<Member> members = members_of(*type);
      layout.fields.size() > 1 && is_plain_array(peeled(members.back().type)) &&
      members.back().name == layout.fields.back().name &&
      members.back().bytes == size_of(type_of(peeled(members.back().type))))
    layout.fields.back().size = 0;
  for (const auto& [name, is_users] : held_by(type)) {
    if (is_users && !name.empty() && layout.held_types.size() < kMaxFields)
      layout.held_types.push_back(name);
  }
  for (Field& field : layout.fields) field.alignment = std::min(field.alignment, layout.alignment);
  if (layout.fields.size() > kMaxFields ||
      (!layout.fields.empty() && layout.fields.back().end() > bytes))
    layout.fields.clear();
  return layout;
}

void TypeReader::describe(const TypeDie& type, DataLabel& label) {
  if (!type) return;
  const auto [found, is_new] = layouts_.try_emplace(type->addr);
  if (is_new) found->second = layout_of(type);
  label.type = found->second;
  if (label.type.name.empty() && label.variable.empty()) label.type = {};
  if (label.type.name.empty() && label.type.size != 0)
    label.type.name = "decltype(" + label.variable + ")";
  for (const Dwarf_Die& die : typedefs_of(type)) {
    const std::string_view name = text_of(die);
    // A library's names for a template's argument, such as value_type, say nothing.
    if (name.starts_with('_') || name.ends_with("_type") || name == label.type.name) continue;
    const bool is_scalar = !is_struct(type) && !is_pointer(type);
    (is_scalar ? label.type.name : label.alias) = name;
    return;
  }
}

}  // namespace footfall::naming
