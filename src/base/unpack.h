#pragma once

#include <functional>

#include "base/input.h"

namespace footfall {

// Calls `use` with what `input` holds: itself, its decompressed bytes (gz, xz, bz2, zst, lz4), or
// each file in it (zip, tar). All are recognised by content, and may nest.
void for_each_unpacked(Input& input, const std::function<void(Input&)>& use);

}  // namespace footfall
