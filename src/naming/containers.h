// What footfall knows of the standard libraries' containers.
#pragma once

#include "naming/call_trace.h"

namespace footfall::naming {

// The type of the elements in a block, and where they are.
struct Elements {
  TypeDie type;
  Displacement start{};
  Extent extent = Extent::kArray;
};

// Is shown the library's functions that have asked for one block, innermost first.
class ContainerReader {
 public:
  void add(const CallTrace& trace, size_t scope, ModuleCode& code);

  // It is empty unless the library has allocated the block for a type that it names.
  const std::optional<Elements>& elements() const { return elements_; }

 private:
  void take_allocated(const TypeDie& type);

  std::optional<Elements> elements_;
  bool is_in_raw_vec_ = false;
  bool has_left_raw_vec_ = false;
};

}  // namespace footfall::naming
