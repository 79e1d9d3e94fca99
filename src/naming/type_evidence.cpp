#include "naming/type_evidence.h"

#include <utility>

namespace footfall::naming {

void TypeEvidence::add_size(const CallTrace& trace) {
  if (!std::exchange(has_seen_allocator_, true)) {
    const Callee allocator = trace.callee();
    const bool has_one_item = allocator.is_calloc && trace.argument(kRdi) == Value{.offset = 1};
    size_argument_ = has_one_item ? kRsi : allocator.size_argument;
    is_from_new_ = allocator.is_new;
  }
  if (size_argument_ == kNoRegister) return;
  size_ = trace.argument(size_argument_);
  size_argument_ =
      size_->root == Value::Root::kEntry && size_->id < kFirstLane ? size_->id : kNoRegister;
}

Extent TypeEvidence::extent_of(const TypeDie& type, const Displacement& start) const {
  using enum Value::Root;
  const bool has_cookie = start.before == sizeof(uint64_t);
  if (is_polymorphic(type) && !has_cookie) return Extent::kOne;
  const uint64_t bytes = size_of(type);
  if (!size_ || !is_struct(type) || bytes == 0) return Extent::kArray;
  // The block may hold a larger type that begins with this one.
  if ((is_from_new_ && size_->root == kZero) || (size_->root == kEntry && size_->offset == 0))
    return Extent::kOne;
  // The size is that of one, plus something that need not be a multiple of it.
  const bool is_header = size_->root != kZero && size_->offset - bytes <= 1 &&
                         start == Displacement{} &&
                         (size_->root != kMultiple || size_->id % bytes != 0);
  // A compiler multiplies by 24 in steps, of which only the last may be seen.
  const bool may_be_one_more = size_->root == kMultiple && size_->id == (bytes & -bytes);
  if (is_header && !may_be_one_more) return Extent::kFirst;
  const bool is_multiple = size_->root == kMultiple && size_->id % bytes == 0 && size_->offset == 0;
  return is_multiple || *size_ == Value{.offset = bytes} || start != Displacement{}
             ? Extent::kArray
             : Extent::kArrayOrFirst;
}

// Of two types for one address, the one that begins with the other is the whole. Any other pair
// leaves the type in doubt.
void TypeEvidence::add_pointer(const TypeDie& pointee, const Displacement& start) {
  const TypeDie type = element_of(pointee);
  if (!peeled(type) || (elements_ && !elements_->type)) return;
  if (!elements_ || size_of(elements_->type) == 1 || elements_->start != start ||
      types_.begins_with(type, elements_->type)) {
    elements_ = {type, start, extent_of(type, start)};
  } else if (!types_.are_same(type, elements_->type) &&
             !types_.begins_with(elements_->type, type) && size_of(type) != 1) {
    elements_->type.reset();
  }
}

void TypeEvidence::add_uses(const CallTrace& trace, size_t scope) {
  for (const auto& [type, start] : trace.classes) {
    const bool is_whole =
        elements_ ? start == elements_->start && types_.begins_with(type, elements_->type)
                  : start == Displacement{};
    if (is_whole && !types_.is_library_class(type)) elements_ = {type, start, Extent::kOne};
  }
  for (const auto& [pointee, start, own_scope] : trace.pointers) {
    const TypeDie type = peeled(element_of(pointee));
    if (!elements_ || size_of(elements_->type) <= 1 || elements_->extent == Extent::kFirst) return;
    // Bytes and vectors are ways to look at any type.
    if (own_scope != scope || size_of(type) <= 1 || tag_of(*type) == DW_TAG_array_type ||
        types_.are_same(type, elements_->type) || types_.holds(elements_->type, type))
      continue;
    if (start == elements_->start) {
      add_pointer(pointee, elements_->start);
    } else if (start == elements_->start.plus(size_of(elements_->type)) &&
               is_struct(elements_->type)) {
      elements_->extent = Extent::kFirst;
    } else {
      elements_->type.reset();
    }
  }
}

}  // namespace footfall::naming
