#include "model/runtime_code.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "model/function_name.h"

namespace footfall {

namespace {

// For code with no line to tell by: a template, or the runtime linked into a static program.
bool has_runtime_name(const Function& function) {
  const std::string plain =
      without_template_arguments(without_parameters(without_clone_suffix(function.name)));
  if (plain.starts_with("operator new")) return true;
  const std::string_view name = std::string_view(plain).substr(plain.rfind(' ') + 1);
  const auto is_in = [&](std::string_view list, auto matches) {
    return std::ranges::any_of(split(list, ' '),
                               [&](std::string_view word) { return matches(word); });
  };
  return is_in(
             "std:: __gnu_cxx:: _IO_ __libc_ _dl_ __cxa_ _gfortran __rust_ __rdl_ __rustc:: "
             "alloc:: "
             "core:: hashbrown:: __mem __str __wcs __wmem _int_",
             [&](std::string_view start) { return name.starts_with(start); }) ||
         (function.file.empty() &&
          is_in("strdup strndup wcsdup getdelim getline asprintf vasprintf fopen fdopen opendir "
                "realpath qsort qsort_r mmap mmap64 mremap sbrk brk pthread_create printf fprintf "
                "puts",
                [&](std::string_view whole) { return name == whole; }));
}

}  // namespace

bool is_system_header(std::string_view path) {
  constexpr std::array<std::string_view, 9> kFolders = {
      "/usr/include/", "/usr/local/include/", "/include/c++/", "/lib/gcc/",    "/lib64/gcc/",
      "/lib/clang/",   "/lib64/clang/",       "/rust/deps/",   "/lib/rustlib/"};
  const auto has = [path](std::string_view folder) { return path.find(folder) != path.npos; };
  // Rust's own builds have the first two prefixes, and a distribution's have its version.
  const bool is_rusts = path.starts_with("/rustc/") || path.starts_with("/cargo/registry/") ||
                        (has("/rustc-1.") && (has("/library/") || has("/vendor/")));
  return is_rusts || std::ranges::any_of(kFolders, has);
}

bool is_dynamic_loader(std::string_view module) {
  const std::string_view name = base_name(module);
  return name.starts_with("ld-") && name.find(".so") != name.npos;
}

bool is_runtime_library(std::string_view module) {
  const std::string_view name = base_name(module);
  const std::string_view stem = name.substr(0, name.find_first_of(".-"));
  const auto stems = split(
      "libc libm libdl libpthread librt libstdc++ libc++ libc++abi libgcc_s libgomp libomp "
      "libgfortran libmvec libquadmath libstd libjemalloc libmimalloc libtcmalloc "
      "libtcmalloc_minimal",
      ' ');
  return is_dynamic_loader(name) ||
         (name.find(".so") != name.npos && std::ranges::count(stems, stem) > 0);
}

bool is_of_openmp(const Function& function) {
  const std::string_view module = base_name(function.module);
  const auto starts = [](std::string_view text, std::string_view list) {
    return std::ranges::any_of(split(list, ' '), [&](auto word) { return text.starts_with(word); });
  };
  return starts(module, "libgomp. libgomp- libomp. libomp- libiomp5.") ||
         starts(function.name, "GOMP_parallel gomp_thread_start __kmp_");
}

bool is_of_allocator(const Function& function) {
  const std::string_view module = base_name(function.module);
  const auto names = split(
      "malloc calloc realloc free cfree _int_malloc _int_realloc _int_memalign _int_free "
      "_int_free_chunk _int_free_merge_chunk _int_free_create_chunk malloc_consolidate "
      "unlink_chunk sysmalloc sysmalloc_mmap systrim mremap_chunk munmap_chunk",
      ' ');
  return module.starts_with("libjemalloc.") || module.starts_with("libmimalloc.") ||
         module.starts_with("libtcmalloc") ||
         std::ranges::count(names, without_clone_suffix(function.name)) > 0;
}

bool is_runtime_function(const Function& function) {
  return is_runtime_library(function.module) ||
         (function.file.empty() && has_runtime_name(function));
}

CodeOrigins::Home CodeOrigins::home_of(FunctionId id) {
  const auto index = static_cast<size_t>(id);
  if (index >= homes_.size()) homes_.resize(index + 1);
  if (homes_[index] != Home::kUnjudged) return homes_[index];
  const Function& function = catalog_.function(id);
  return homes_[index] = function.module.empty() || is_runtime_function(function) ? Home::kRuntime
                         : function.file.empty()                                  ? Home::kNoFile
                         : is_system_header(function.file)                        ? Home::kHeader
                                                                                  : Home::kUserFile;
}

bool CodeOrigins::is_of_library(FunctionId function) { return home_of(function) <= Home::kHeader; }

// The user's lambda may be inlined into a template, and then its line tells. A user's function has
// a library's line only where the debug information on its inlined calls cannot be read.
CodeOrigins::Origin CodeOrigins::of(const Place& place) {
  const Home home = home_of(place.function);
  if (home == Home::kRuntime) return Origin::kLibrary;
  if (place.line == SourceLineId{})
    return home == Home::kHeader ? Origin::kLibrary : Origin::kWithoutLines;
  const auto index = static_cast<size_t>(place.line);
  if (index >= lines_.size()) lines_.resize(index + 1);
  if (lines_[index] == Origin::kUnjudged) {
    lines_[index] =
        is_system_header(catalog_.source_line(place.line).file) ? Origin::kLibrary : Origin::kUser;
  }
  return lines_[index] == Origin::kLibrary && home == Home::kUserFile ? Origin::kWithoutLines
                                                                      : lines_[index];
}

}  // namespace footfall
