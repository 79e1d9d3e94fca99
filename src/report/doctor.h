#pragma once

#include "metadata/machine_costs.h"
#include "model/abilities.h"
#include "output/text_layout.h"

namespace footfall {

std::string render_text(const std::vector<Capability>& abilities, const TextStyle& style);
std::string render_json(const std::vector<Capability>& abilities);

std::string render_text(const MachineCosts& costs, const TextStyle& style);

std::string render_text(const EventCatalog& listing, const TextStyle& style);
std::string render_json(const EventCatalog& listing);

}  // namespace footfall
