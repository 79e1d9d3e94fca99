// Finds the very file that a profile was taken of. One that is known to be another is never used.
#pragma once

#include <span>

#include "model/samples.h"
#include "symbols/symbolizer.h"

namespace footfall {

// Where the user says that binaries are.
struct BinaryPlaces {
  std::vector<std::string> files;
  std::vector<std::string> folders;
  std::map<std::string, uint64_t> starts{};  // where some of the files were loaded
};

class BinaryFinder {
 public:
  struct Found {
    Module* module = nullptr;
    std::string build_id;  // its own, whether or not one was asked for
    // Why a file of its name was not used, or why the module may be the wrong one.
    std::string doubt;
  };

  BinaryFinder(Catalog& catalog, BinaryPlaces places);

  // It also tries `further_paths`, which should lead to the same file as the binary's path.
  Found find(const Binary& binary, std::span<const std::string> further_paths = {},
             bool is_from_this_machine = false);

  // The same search, which any thread may make, since it reads no names. With `trusts_path`, a
  // binary that nothing else identifies is the file at its path.
  struct Located {
    Descriptor file;
    std::string build_id;
    std::string doubt;
  };
  Located locate(const Binary& binary, std::span<const std::string> further_paths,
                 bool is_from_this_machine, bool trusts_path) const;
  Module& open(const std::string& path, Descriptor file) {
    return symbolizer_.open(path, 0, std::move(file));
  }

  // Where perf keeps its copy of something with this build id.
  static std::string in_perf_cache(const std::string& build_id, std::string_view name);

 private:
  BinaryPlaces places_;
  Symbolizer symbolizer_;
};

// Old files pad an id with zeros.
bool is_same_build(std::string_view recorded, std::string_view found);

// Empty if it cannot be told.
std::string build_id_of_kernel();
std::string build_id_of_vdso();

}  // namespace footfall
