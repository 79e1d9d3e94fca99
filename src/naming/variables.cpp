#include "naming/variables.h"

#include <algorithm>

namespace footfall::naming {

namespace {

// DWARF numbers the general registers in another order, and xmm0 is 17.
std::optional<Register> register_numbered(uint64_t number) {
  constexpr std::array<Register, 8> kFirst = {0, 2, 1, 3, 6, 7, 5, 4};
  if (number < 16) return number < kFirst.size() ? kFirst[number] : number;
  if (number > 16 && number <= 32) return kFirstLane + 2 * (number - 17);
  return std::nullopt;
}

void collect(const Dwarf_Die& block, std::vector<LocalVariable>& out, int depth) {
  if (depth > kMaxDieDepth) return;
  for_each_child(block, [&](const Dwarf_Die& die) {
    const int tag = tag_of(die);
    if (tag == DW_TAG_lexical_block) collect(die, out, depth + 1);
    if (tag == DW_TAG_formal_parameter || tag == DW_TAG_variable) out.emplace_back(die, block);
  });
}

}  // namespace

LocalVariable::LocalVariable(const Dwarf_Die& die, const Dwarf_Die& block, unsigned attribute)
    : die_(die), block_(block), type_(type_of(die)), bytes_(std::max<uint64_t>(size_of(type_), 1)) {
  if (dwarf_attr(&die_, attribute, &attribute_) == nullptr) return;
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  for (ptrdiff_t next = 0; (next = dwarf_getlocations(&attribute_, next, &base, &start, &end,
                                                      &operations, &count)) > 0;) {
    entries_.push_back({start, end, {operations, count}});
    has_one_place_ = end == UINT64_MAX;
  }
}

bool LocalVariable::is_in_scope(uint64_t address) const {
  Dwarf_Die block = block_;
  return !has_one_place_ || dwarf_haspc(&block, address) > 0;
}

// It knows only the expressions that give a place, or a pointer, in a plain way.
std::optional<Location> LocalVariable::evaluate(std::span<const Dwarf_Op> expression,
                                                const Moment& moment) const {
  using enum Location::Kind;
  if (expression.empty()) return std::nullopt;
  const Dwarf_Op& first = expression[0];
  const auto in_register = [&](uint64_t number, uint64_t offset) -> std::optional<Value> {
    const std::optional<Register> own = register_numbered(number);
    return own ? std::optional(moment.state.registers[*own].plus(offset)) : std::nullopt;
  };
  Dwarf_Attribute attribute = attribute_;
  Dwarf_Attribute inner;
  Dwarf_Op* nested = nullptr;
  size_t count = 0;
  std::optional<Value> value;
  Location::Kind kind = kMemory;
  if ((first.atom >= DW_OP_reg0 && first.atom <= DW_OP_reg31) || first.atom == DW_OP_regx) {
    value = in_register(first.atom == DW_OP_regx ? first.number : first.atom - DW_OP_reg0, 0);
    kind = kValue;
  } else if (first.atom >= DW_OP_breg0 && first.atom <= DW_OP_breg31) {
    value = in_register(first.atom - DW_OP_breg0, first.number);
  } else if (first.atom == DW_OP_fbreg && moment.frame_base) {
    value = moment.frame_base->plus(first.number);
  } else if (first.atom == DW_OP_call_frame_cfa) {
    value = Value{Value::Root::kEntry, kRsp, 8};
  } else if (first.atom == DW_OP_implicit_pointer || first.atom == DW_OP_GNU_implicit_pointer) {
    Dwarf_Die target;
    if (dwarf_getlocation_die(&attribute, &first, &target) != 0) return std::nullopt;
    return Location{.kind = kPointsTo, .value = {.offset = first.number2}, .target = target};
  } else if (first.atom == DW_OP_entry_value || first.atom == DW_OP_GNU_entry_value) {
    if (dwarf_getlocation_attr(&attribute, &first, &inner) != 0 ||
        dwarf_getlocation(&inner, &nested, &count) != 0 || count != 1)
      return std::nullopt;
    if (const auto own = register_numbered(nested->atom - DW_OP_reg0);
        own && nested->atom <= DW_OP_reg31)
      value = Value{Value::Root::kEntry, *own};
  } else if (const std::optional<uint64_t> address = address_in(attribute, first)) {
    value = Value{.offset = *address + moment.bias};
  }
  for (size_t i = 1; value && i < expression.size(); ++i) {
    const uint8_t atom = expression[i].atom;
    if (atom == DW_OP_stack_value) {
      kind = kValue;
    } else if (atom == DW_OP_plus_uconst) {
      value = value->plus(expression[i].number);
    } else if ((atom == DW_OP_consts || atom == DW_OP_constu) && i + 1 < expression.size() &&
               expression[i + 1].atom == DW_OP_plus) {
      value = value->plus(expression[i++].number);
    } else if (atom == DW_OP_deref) {
      value = moment.state.load(*value, moment.table);
    } else {
      value.reset();
    }
  }
  return value ? std::optional(Location{kind, *value}) : std::nullopt;
}

std::vector<Location> LocalVariable::locate(const Moment& moment) const {
  std::vector<Location> pieces;
  const auto entry = std::ranges::find_if(entries_, [&](const Entry& one) {
    return one.start <= moment.address && moment.address < one.end;
  });
  if (entry == entries_.end()) return pieces;
  uint64_t offset = 0;
  for (std::span<const Dwarf_Op> rest = entry->expression; !rest.empty();) {
    const size_t length = std::ranges::find(rest, DW_OP_piece, &Dwarf_Op::atom) - rest.begin();
    const uint64_t bytes = length < rest.size() ? rest[length].number : bytes_;
    if (std::optional<Location> piece = evaluate(rest.first(length), moment)) {
      piece->offset = offset;
      piece->bytes = bytes;
      pieces.push_back(*piece);
    }
    offset += bytes;
    rest = rest.subspan(std::min(length + 1, rest.size()));
  }
  return pieces;
}

FunctionVariables::FunctionVariables(const Dwarf_Die& function)
    : frame_base(function, function, DW_AT_frame_base) {
  collect(function, all, 0);
}

const LocalVariable* FunctionVariables::object_pointer() const {
  const auto found = std::ranges::find_if(all, [](const LocalVariable& variable) {
    return variable.name() == "this" || variable.name() == "self";
  });
  return found != all.end() && is_pointer(found->type()) ? &*found : nullptr;
}

}  // namespace footfall::naming
