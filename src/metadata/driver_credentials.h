#pragma once

#include <set>
#include <string>
#include <string_view>

#include "metadata/driver.h"

namespace footfall {

// The identifiers in a driver's source that are named like a credential. The reader leaves such a
// variable as a placeholder wherever it is used.
std::set<std::string> credential_names_in(std::string_view source);

// Hides the credentials in a driver's command lines, and also where its lists of flags, options and
// variables repeat them without the words around them that give them away.
void hide_driver_credentials(Driver& driver);

}  // namespace footfall
