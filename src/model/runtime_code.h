// Telling a program's own code from that of the C and C++ runtime.
#pragma once

#include <string_view>
#include <vector>

#include "model/catalog.h"

namespace footfall {

bool is_system_header(std::string_view path);
bool is_dynamic_loader(std::string_view module);
bool is_runtime_library(std::string_view module);
bool is_of_openmp(const Function& function);
// The inner functions of glibc's allocator are known only with its debug symbols.
bool is_of_allocator(const Function& function);

// By its module or its name, whatever its lines say.
bool is_runtime_function(const Function& function);

// Whether code is the standard library's, or else the user's. It remembers its answers.
class CodeOrigins {
 public:
  enum class Origin : uint8_t { kUnjudged, kLibrary, kUser, kWithoutLines };

  explicit CodeOrigins(const Catalog& catalog) : catalog_(catalog) {}

  Origin of(const Place& place);
  // Whether any of the function's code may be the library's.
  bool is_of_library(FunctionId function);

 private:
  enum class Home : uint8_t { kUnjudged, kRuntime, kHeader, kUserFile, kNoFile };

  Home home_of(FunctionId function);

  const Catalog& catalog_;
  std::vector<Home> homes_;
  std::vector<Origin> lines_;
};

}  // namespace footfall
