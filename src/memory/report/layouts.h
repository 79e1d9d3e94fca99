// The layouts of types, and the answers to --what-if, in each output.
#pragma once

#include "memory/findings/what_if.h"
#include "memory/report/json.h"
#include "output/text_layout.h"

namespace footfall {

Json type_json(const TypeReport& row, const Explanation& explanation, const MemoryReport& memory);
Json what_if_json(const WhatIfReport& answer, const MemoryReport& memory);

// These two are empty where there is nothing to show.
std::string layouts_text(const Explanation& explanation, const MemoryReport& memory,
                         const TextStyle& style);
std::string what_ifs_text(const Report& report, const TextStyle& style);

// The command that tries a change on this report's recording, or makes one first.
std::string what_if_command(const Report& report, const std::string& change);

}  // namespace footfall
