// Gathers what the user's functions show of the type of one block, from the allocator outwards.
#pragma once

#include "naming/containers.h"

namespace footfall::naming {

class TypeEvidence {
 public:
  explicit TypeEvidence(TypeReader& types) : types_(types) {}

  // Call this for each frame, before the rest. It follows how the block's size was computed.
  void add_size(const CallTrace& trace);

  // A pointer of that type holds the block.
  void add_pointer(const TypeDie& pointee, const Displacement& start);
  // Looks at the constructors that are called on the block, and at one scope's other pointers into
  // it.
  void add_uses(const CallTrace& trace, size_t scope);
  // What the functions so far have kept in the block is their own.
  void forget() { elements_.reset(); }

  const std::optional<Elements>& elements() const { return elements_; }

 private:
  Extent extent_of(const TypeDie& type, const Displacement& start) const;

  TypeReader& types_;
  std::optional<Elements> elements_;  // It has no type if the evidence disagrees.
  bool has_seen_allocator_ = false;
  Register size_argument_ = kNoRegister;  // of the call that is looked at next
  std::optional<Value> size_;
  bool is_from_new_ = false;
};

}  // namespace footfall::naming
