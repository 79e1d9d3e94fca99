// What a variable is for, as far as its name tells. Names are matched by word, so that SERVER is
// no version and ACCESS no compiler.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace footfall {

// Whether `word` is in a list with spaces between its members.
bool is_one_of(std::string_view word, std::string_view list);

// In lower case: "cudaHome_DIR2" gives cuda, home, dir.
std::vector<std::string> words_of_name(std::string_view name);
bool has_word(std::string_view name, std::string_view list);

bool names_version(std::string_view name);
bool names_compiler(std::string_view name);
bool names_path(std::string_view name);

}  // namespace footfall
