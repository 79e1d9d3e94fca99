// ifeq, ifneq, ifdef, ifndef, else and endif, with a third answer beside true and false. When a
// condition cannot be decided, every branch that make might take is read, as uncertain.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "metadata/make/expander.h"

namespace footfall::make {

// Those of one file, or of one $(eval).
class Conditionals {
 public:
  // `is_certain` is about the file as a whole.
  Conditionals(Expander& expander, bool is_certain);

  // Returns what is to be said about the line, if anything.
  std::string take(std::string_view directive, std::string_view rest);

  bool is_reading() const { return levels_.back().is_reading; }
  bool is_certain() const { return levels_.back().is_certain; }
  bool is_open() const { return levels_.size() > 1; }

 private:
  struct Level {
    bool is_reading;
    bool is_certain;
    bool is_settled;  // no later branch can be taken
  };

  std::string enter_branch(std::string_view directive, std::string_view rest);
  bool holds(std::string_view directive, std::string_view rest);

  Expander& expander_;
  std::vector<Level> levels_;
};

}  // namespace footfall::make
