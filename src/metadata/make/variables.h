// What assignments do: to the values that make computes with, and to the record of what was
// written.
#pragma once

#include "metadata/make/expander.h"
#include "metadata/make/syntax.h"

namespace footfall::make {

// `is_certain` is false inside a conditional that could not be decided.
void record(Variable& variable, const Assignment& assignment, bool is_certain);

class Variables {
 public:
  // Binds the variables that make has before it reads anything.
  Variables(Expander& expander, const std::string& real_folder);

  // The name is already expanded. Returns what an immediate expansion depended on, if one failed.
  std::string assign(const Assignment& assignment, bool is_certain);
  // `export NAME` and `unexport NAME`
  void set_exported(const std::string& name, bool exported);
  void add_to_makefile_list(const std::string& name);
  char recipe_prefix() const { return recipe_prefix_; }

  // Those that the Makefile sets, with their final values.
  Table<Variable> finish();

 private:
  Binding bind(const Assignment& assignment, std::string& cause);

  Expander& expander_;
  Table<Variable> written_;
  char recipe_prefix_ = '\t';
};

}  // namespace footfall::make
