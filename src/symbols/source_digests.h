// The MD5 digests of source files, which prove that a file is the one that was compiled.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace footfall {

// As 32 hexadecimal digits, like all digests here.
std::string md5_of(std::string_view bytes);

// The digest of each file of the line table at `offset` in .debug_line, by the file's index. It is
// empty unless the table has digests, as those of clang have in DWARF 5. libdw skips them.
std::vector<std::string> digests_in_line_table(std::string_view section, uint64_t offset);

}  // namespace footfall
