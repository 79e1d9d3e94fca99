// How a profile's weights and names are shown.
#pragma once

#include "counters/derived.h"
#include "profile/report.h"

namespace footfall {

// "1.250 s" or "3.20 G".
std::string short_weight(uint64_t weight, std::string_view unit);

// A function with no symbol is labelled with its module.
std::string label_of(const Function& function);

// A name that is short enough for a table.
std::string brief_label(std::string name);

// "blur.c:12 (blur_rows)", given the function's label.
std::string label_of(const SourceLine& line, const std::string& function);

// Memory that has no name is named by its address, as in "[page 0x7f3a2000]".
std::string name_of_data(const DataObject& object);

// The name in exports. Unnamed code gets its offset or address, so it can be symbolised later.
std::string exported_name(const Function& function, const Location& location);

// Derives ratios, such as instructions per cycle, from the event and its counters.
std::vector<Derived> ratios_of(const SelfWeight& self, const SampledEvent& event);

}  // namespace footfall
