#include "metadata/names.h"

#include <algorithm>

#include "base/text.h"

namespace footfall {

namespace {

bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_letter(char c) { return is_lower(c) || (c >= 'A' && c <= 'Z'); }

bool is_compiler(std::string_view word) {
  for (const std::string_view prefix : {"host", "mpi"}) {
    if (word.starts_with(prefix)) word.remove_prefix(prefix.size());
  }
  if (word.ends_with("flags")) {
    word.remove_suffix(5);
    if (is_one_of(word, "c f cu ld as")) return true;
  }
  return is_one_of(word, "cc cxx cpp fc gcc gxx clang nvcc hipcc icc icpc icx gfortran compiler");
}

}  // namespace

bool is_one_of(std::string_view word, std::string_view list) {
  while (!list.empty()) {
    const std::string_view member = list.substr(0, list.find(' '));
    if (member == word) return true;
    list.remove_prefix(std::min(member.size() + 1, list.size()));
  }
  return false;
}

std::vector<std::string> words_of_name(std::string_view name) {
  std::vector<std::string> words;
  for (size_t start = 0, end = 0; start < name.size(); start = std::max(end, start + 1)) {
    for (end = start; end < name.size() && is_letter(name[end]); ++end) {
      if (end > start && is_lower(name[end - 1]) && !is_lower(name[end])) break;
    }
    if (end > start) words.push_back(lower_case(name.substr(start, end - start)));
  }
  return words;
}

bool has_word(std::string_view name, std::string_view list) {
  return std::ranges::any_of(words_of_name(name),
                             [&](const std::string& word) { return is_one_of(word, list); });
}

// Make's habit of running words together (SOVERSION, DESTDIR) calls for looking at their ends.
bool names_version(std::string_view name) {
  return std::ranges::any_of(words_of_name(name), [](const std::string& word) {
    return is_one_of(word, "ver vers versions") ||
           (word.ends_with("version") && !is_one_of(word, "conversion diversion inversion"));
  });
}

bool names_compiler(std::string_view name) {
  // In CXX_SOURCES and the like, the word stands for a language.
  return std::ranges::any_of(words_of_name(name), is_compiler) &&
         !has_word(name, "src srcs source sources file files obj objs objects headers");
}

bool names_path(std::string_view name) {
  return std::ranges::any_of(words_of_name(name), [](std::string_view word) {
    if (word.ends_with('s')) word.remove_suffix(1);
    return is_one_of(word, "home prefix root sysroot folder directory directorie") ||
           ((word.ends_with("dir") || word.ends_with("path")) &&
            !is_one_of(word, "mkdir rmdir chdir redir nadir xpath"));
  });
}

}  // namespace footfall
