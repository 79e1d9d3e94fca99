#pragma once

#include <string>

#include "model/data_types.h"
#include "support/dice.h"

namespace footfall::test {

inline DataLabel made_up_label(Dice& dice, const std::string& name) {
  DataLabel label{name, {name}};
  DataType& type = label.type;
  for (uint32_t count = 1 + dice.below(6); count > 0; --count) {
    const uint32_t scalar = dice.pick({1, 4, 8});
    type.size += dice.pick({0, 0, 4});
    type.fields.push_back({"f", type.size, scalar * dice.pick({1, 1, 9}), 1, scalar});
    type.size = type.fields.back().end();
  }
  type.size += dice.pick({0, 3});
  label.extent = dice.one_in(3) ? Extent::kFirst : Extent::kArray;
  label.start =
      dice.one_in(4) ? Displacement{71, ~uint64_t{63}} : Displacement{dice.pick({0, 0, 4, 16})};
  return label;
}

}  // namespace footfall::test
