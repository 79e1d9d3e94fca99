#include "model/runtime_code.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "model/function_name.h"

namespace footfall {

namespace {

constexpr size_t kMostFramesToSearch = 24;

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
  return is_in("std:: __gnu_cxx:: _IO_ __libc_ _dl_ __cxa_ _gfortran __rust_ __rdl_ alloc::",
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
  return path.starts_with("/rustc/") || std::ranges::any_of(kFolders, [&](std::string_view folder) {
           return path.find(folder) != std::string_view::npos;
         });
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
      "libgfortran",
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

bool names_caller(const Event& event) {
  return event.kind == EventKind::kAllocatorCall ||
         (event.kind == EventKind::kMap &&
          (event.values[3] & (kMapByAllocator | kMapForStack)) == 0);
}

CallerFinder::Origin CallerFinder::origin_of(const Frame& frame) {
  const auto judged = [](std::vector<Origin>& table, auto id, auto is_runtime) {
    const auto index = static_cast<size_t>(id);
    if (index >= table.size()) table.resize(index + 1);
    if (table[index] == Origin::kUnjudged)
      table[index] = is_runtime() ? Origin::kRuntime : Origin::kProgram;
    return table[index];
  };
  const Origin of_function = judged(functions_, frame.caller, [&] {
    const Function& function = catalog_.function(frame.caller);
    // The program's lambda may be inlined into a template, and then its line tells.
    return function.module.empty() || is_runtime_library(function.module) ||
           (function.file.empty() && has_runtime_name(function));
  });
  if (of_function == Origin::kRuntime) return of_function;
  if (frame.line == SourceLineId{}) return Origin::kProgramWithoutLines;
  return judged(lines_, frame.line,
                [&] { return is_system_header(catalog_.source_line(frame.line).file); });
}

Frame CallerFinder::caller_of(const Event& event, std::span<const Frame> frames) {
  if (event.caller != nullptr) return *event.caller;
  frames = frames.last(std::min(frames.size(), kMostFramesToSearch));
  const Frame* first = nullptr;
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    const Origin origin = origin_of(*frame);
    if (origin == Origin::kProgramWithoutLines && first == nullptr) first = &*frame;
    if (origin != Origin::kProgram) continue;
    // In a file that has lines, code without any has been linked in from a library.
    const auto module = [&](const Frame& of) -> const std::string& {
      return catalog_.function(of.caller).module;
    };
    if (first == nullptr || module(*first) == module(*frame)) first = &*frame;
    break;
  }
  if (first == nullptr) return {};
  return {.return_address = first->return_address, .caller = first->caller, .line = first->line};
}

}  // namespace footfall
