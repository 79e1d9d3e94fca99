#include "naming/lvalues.h"

#include <algorithm>
#include <numeric>

namespace footfall::naming {

namespace {

constexpr int kMostPointers = 4;
constexpr int kMostMemberDepth = 32;

// The compiler's own variables, such as __range1, have no name that the user would know.
bool has_users_name(const LocalVariable& variable) {
  const std::string_view name = variable.name();
  return name == "this" || (!name.empty() && !name.starts_with("__") &&
                            !has_attribute(variable.die(), DW_AT_artificial));
}

// It is empty if no member, or more than one, holds the offset.
std::optional<Member> member_at(const TypeDie& type, uint64_t offset) {
  std::optional<Member> found;
  for (const Member& member : members_of(*peeled(type))) {
    // An empty base class has the size 1.
    if (offset - member.offset >= member.bytes || (member.bytes == 1 && is_struct(member.type)))
      continue;
    if (found) return std::nullopt;
    found = member;
  }
  return found;
}

Lvalue pointee_of(std::string name, const TypeDie& pointer, uint64_t offset) {
  const bool is_reference = !is_pointer(pointer);
  return {std::move(name), type_of(peeled(pointer)), offset, !is_reference};
}

}  // namespace

// The place of a struct or an array that is declared later may be another's until then.
bool LvalueFinder::is_visible(const LocalVariable& variable, uint32_t line, const Location& piece,
                              const Moment& moment) const {
  const Dwarf_Word declared = number_of(variable.die(), DW_AT_decl_line).value_or(0);
  const bool is_later =
      piece.kind == Location::Kind::kMemory && declared > line && !is_pointer(variable.type());
  return has_users_name(variable) && !is_later &&
         (variable.is_in_scope(moment.address) || variable.is_in_scope(call_) || declared == line);
}

std::optional<Lvalue> LvalueFinder::in_variable(Value address, const Moment& moment) const {
  for (const auto& [function, line] : functions_) {
    for (const LocalVariable& variable : function->all) {
      for (const Location& piece : variable.locate(moment)) {
        const uint64_t into = address.offset - piece.value.offset;
        if (piece.kind == Location::Kind::kMemory && piece.value.has_root_of(address) &&
            into < piece.bytes && is_visible(variable, line, piece, moment))
          return Lvalue{std::string(variable.name()), variable.type(), piece.offset + into};
      }
    }
  }
  return std::nullopt;
}

std::optional<Lvalue> LvalueFinder::behind_pointer(Value address, const Moment& moment) const {
  for (const auto& [function, line] : functions_) {
    for (const LocalVariable& variable : function->all) {
      if (!is_pointer_or_reference(variable.type())) continue;
      for (const Location& piece : variable.locate(moment)) {
        const Value pointer = piece.kind == Location::Kind::kMemory
                                  ? moment.state.load(piece.value, moment.table)
                                  : piece.value;
        const Lvalue place = pointee_of(std::string(variable.name()), variable.type(),
                                        address.offset - pointer.offset);
        if (piece.kind != Location::Kind::kPointsTo && piece.offset == 0 &&
            pointer.has_root_of(address) && place.offset < size_of(place.type) &&
            is_visible(variable, line, piece, moment))
          return place;
      }
    }
  }
  return std::nullopt;
}

std::optional<Lvalue> LvalueFinder::in_static_variable(uint64_t address) const {
  const auto after = statics_.upper_bound(address);
  if (after == statics_.begin()) return std::nullopt;
  const auto& [start, die] = *std::prev(after);
  if (address - start >= size_of(type_of(die))) return std::nullopt;
  return Lvalue{std::string(text_of(die)), type_of(die), address - start};
}

std::optional<Lvalue> LvalueFinder::whole_at(Value address, const Moment& moment, int depth) const {
  if (depth > kMostPointers) return std::nullopt;
  if (std::optional<Lvalue> place = in_variable(address, moment)) return place;
  if (address.root == Value::Root::kZero) return in_static_variable(address.offset);
  if (address.root == Value::Root::kIndexed) {
    std::optional<Lvalue> array = whole_at(moment.table.array_of(address), moment, depth + 1);
    if (array) array->step = std::gcd(array->step, moment.table.step_of(address));
    return array;
  }
  if (std::optional<Lvalue> place = behind_pointer(address, moment)) return place;
  if (address.root != Value::Root::kLoaded) return std::nullopt;
  std::optional<Lvalue> pointer = at(moment.table.address_behind(address), moment, depth + 1);
  if (!pointer) return std::nullopt;
  if (is_pointer_or_reference(pointer->type))
    return pointee_of(pointer->name, pointer->type, address.offset);
  // The place is among a container's elements, or is what a smart pointer owns.
  const TypeDie element = pointee_at(*pointer);
  if (!element) return std::nullopt;
  return Lvalue{pointer->name, element, address.offset, true,
                is_smart_pointer(pointer->type) ? 0 : size_of(element)};
}

std::optional<Lvalue> LvalueFinder::at(Value address, const Moment& moment, int depth) const {
  const std::optional<Lvalue> whole = whole_at(address, moment, depth);
  return whole ? narrowed(*whole) : std::nullopt;
}

std::optional<Lvalue> LvalueFinder::holder_at(Value address, const Moment& moment) const {
  const std::optional<Lvalue> whole = whole_at(address, moment, 0);
  return whole ? narrowed(*whole, true) : std::nullopt;
}

// A struct that is too large for two registers is returned through the first argument.
std::optional<Lvalue> LvalueFinder::in_result(const Dwarf_Die& function, uint64_t offset) const {
  const TypeDie result = type_of(function);
  if (!is_struct(result) || size_of(result) <= 16 || offset >= size_of(result)) return std::nullopt;
  const std::optional<Lvalue> place = narrowed({"this", result, offset, true}, true);
  const bool is_member = place && place->name != "*this" && !place->name.starts_with("this[") &&
                         !place->name.starts_with("__");
  return is_member ? place : std::nullopt;
}

// Of the library's own members on the way there, only those of a pair are named.
std::optional<Member> LvalueFinder::users_struct_within(TypeDie type, uint64_t offset) const {
  Member inner{"", type};
  for (int depth = 0; depth < kMostMemberDepth && types_.is_library_class(inner.type); ++depth) {
    const std::optional<Member> member = member_at(inner.type, offset - inner.offset);
    if (!member || !is_struct(member->type)) return std::nullopt;
    const bool is_of_pair = member->name == "first" || member->name == "second";
    inner = {is_of_pair ? member->name : inner.name, member->type, inner.offset + member->offset};
  }
  return types_.is_library_class(inner.type) ? std::nullopt : std::optional(inner);
}

std::optional<Lvalue> LvalueFinder::narrowed(Lvalue place, bool looks_into_library) const {
  for (int depth = 0; depth < kMostMemberDepth; ++depth) {
    const TypeDie element = element_of(place.type);
    const uint64_t bytes = size_of(element);
    if (bytes == 0 && !types_.is_library_class(element)) return std::nullopt;
    const bool is_last = !is_struct(element) || types_.is_library_class(element);
    // An index whose step is not whole elements belongs to an array within the element.
    const bool takes_index =
        place.step != 0 && (bytes == 0 || place.step % bytes == 0 || !is_struct(element));
    if (element->addr != place.type->addr ||
        (place.is_pointee && (takes_index || (bytes > 0 && place.offset >= bytes)))) {
      const auto size = static_cast<int64_t>(std::max<uint64_t>(bytes, 1));
      const auto offset =
          static_cast<uint64_t>((static_cast<int64_t>(place.offset) % size + size) % size);
      place = {place.name + "[]", element, offset, false, takes_index ? 0 : place.step};
    }
    std::optional<Member> member;
    if (is_last && looks_into_library && is_struct(element))
      member = users_struct_within(element, place.offset);
    if (is_last && !member) {
      if (place.step != 0 ||
          (!is_struct(element) && (!is_pointer_or_reference(element) || place.offset != 0)))
        return std::nullopt;
      if (place.is_pointee) place.name.insert(0, "*");
      return Lvalue{place.name, element, place.offset};
    }
    if (!member) member = member_at(element, place.offset);
    if (!member) return std::nullopt;
    if (!member->name.empty()) {
      const bool is_of_this = place.is_pointee && place.name == "this";
      place.name =
          (is_of_this ? "" : place.name + (place.is_pointee ? "->" : ".")).append(member->name);
      place.is_pointee = false;
    }
    place.type = member->type;
    place.offset -= member->offset;
  }
  return std::nullopt;
}

TypeDie LvalueFinder::pointee_at(const Lvalue& place) const {
  TypeDie type = place.type;
  uint64_t offset = place.offset;
  if (is_smart_pointer(type) && offset == 0) return element_of(template_argument(*peeled(type)));
  // Rust's containers keep pointers to bytes, so only their type arguments tell.
  if (is_struct(type) && types_.name_of(type).starts_with("alloc::vec::Vec<"))
    return template_argument(*peeled(type), "T");
  if (is_struct(type) && !types_.name_of(type).starts_with("std::")) return std::nullopt;
  for (int depth = 0; depth < kMostMemberDepth && is_struct(type); ++depth) {
    const std::optional<Member> member = member_at(type, offset);
    if (!member) return std::nullopt;
    type = member->type;
    offset -= member->offset;
  }
  if (offset != 0 || !is_pointer_or_reference(type)) return std::nullopt;
  const TypeDie pointee = type_of(peeled(type));
  // A container's nodes are known only by their base class.
  const bool is_internal = is_struct(place.type) && is_struct(pointee) &&
                           text_of(*peeled(pointee)).starts_with('_') &&
                           types_.is_library_class(pointee);
  return is_internal ? std::nullopt : pointee;
}

}  // namespace footfall::naming
