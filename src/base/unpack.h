#pragma once

#include <functional>

#include "base/input.h"

namespace footfall {

// What `input` holds, once decompressed (gz, xz, bz2, zst, lz4, snappy). A zip of one stream's
// numbered pieces (chunk.0000, chunk.0001 ...) counts as compression. All go by content.
Input decompressed(Input input);

// Calls `use` with each file in `input` if it is an archive (zip, tar), and otherwise with itself;
// each is decompressed, and archives may nest. A member can be read only during its call, while a
// whole input may be moved away and kept.
void for_each_unpacked(Input input, const std::function<void(Input&, bool is_member)>& use);

}  // namespace footfall
