// Finds the entries that -gsplit-dwarf has left outside a binary, in .dwo files or in a package.
//
// libdw reads packages only from version 0.191 on, and only beside the binary. So a packed unit is
// copied to a .dwo file in memory, and libdw is given a skeleton that names that file.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "symbols/dwarf.h"

namespace footfall {

class SplitUnits {
 public:
  SplitUnits(std::string binary, std::vector<std::string> folders,
             std::function<void(const std::string&)> on_problem);
  ~SplitUnits();

  // The result lives as long as this does.
  std::optional<Dwarf_Die> open(Dwarf_Die skeleton);

 private:
  class Package;

  std::string binary_;
  std::vector<std::string> folders_;
  std::function<void(const std::string&)> on_problem_;
  std::unique_ptr<Package> package_;
  bool has_looked_for_package_ = false;
};

}  // namespace footfall
