// What the fuzz targets do with their bytes. Only an Error may stop it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "selection/selection.h"

namespace footfall::test {

// Takes `bytes` all the way to the reports, whose parts must add up.
void analyse(std::string_view bytes, std::string_view format, const Selection& selection = {});

// The first byte chooses a sound trace of this format, or none, into which the others are put.
void fuzz_importer(std::string_view bytes, std::string_view format);

// Raw Intel PT, whose report must add up.
void decode_trace(std::string_view bytes, const std::string& binary);

// Through the listings and the figure.
void list_series(std::string_view bytes);

}  // namespace footfall::test
