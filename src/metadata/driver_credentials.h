#pragma once

#include "metadata/python/driver.h"

namespace footfall {

// Hides the credentials in a driver's command lines, and also where its lists of flags, options and
// variables repeat them without the words around them that give them away.
void hide_driver_credentials(python::Driver& driver);

}  // namespace footfall
