#pragma once

#include "model/abilities.h"

namespace footfall {

// It runs a program, so it must come before any thread: see Program.
std::vector<Capability> examine_machine();

// With those that `footfall run` simulates.
EventCatalog list_all_events();

}  // namespace footfall
