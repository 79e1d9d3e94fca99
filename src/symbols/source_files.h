// Reading a program's source files, and proving that they are the ones that it was built from.
// A recording can name any path, and a page is made to be shared, so a page shows a file only if
// its digest is the one that was recorded.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include <map>
#include <vector>
#include "model/catalog.h"

namespace footfall {

using SourceLines = std::vector<std::pair<uint32_t, std::string>>;

// The digests of the source files that a run has met. A file's digest is the one in the debug
// information. Where that has none, it is taken from the file now, unless the file is newer than
// a binary that was built from it, or has changed since `run_start`.
std::map<std::string, std::string> digests_of_sources(
    const Catalog& catalog, std::chrono::system_clock::time_point run_start);

// Nothing unless the file can be read, and has a programming language's suffix.
std::optional<std::string> read_source_file(const std::string& path);

// Those lines of a source file's content.
SourceLines source_lines(const std::string& content, const std::set<uint64_t>& numbers);

// False unless both are there.
bool is_newer(const std::string& file, const std::string& other);

}  // namespace footfall
