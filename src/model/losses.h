#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>
#include "model/loss_table.h"

namespace footfall {

// Something that was dropped, cut or guessed.
struct Loss {
  std::string kind;  // In a loss that was read from a file, it may be one that the table lacks.
  uint64_t count = 1;
  std::string detail;

  Severity severity() const;
};

// One printable sentence.
std::string describe(const Loss& loss);

class Losses {
 public:
  // Equal losses add up. So do those of one kind beyond the first few, which bounds the list.
  void add(const Loss& loss);
  void add(LossKind kind, std::string_view detail, uint64_t count = 1);
  void add_all(const std::vector<Loss>& losses);

  // For a fact about a whole input, whose count stays 1 however often it is met.
  void add_once(LossKind kind, std::string_view detail);

  const std::vector<Loss>& list() const { return list_; }

 private:
  std::vector<Loss> list_;
};

}  // namespace footfall
