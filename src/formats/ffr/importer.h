#pragma once

#include "formats/common/importer.h"

namespace footfall::ffr {

// Gives each kind of data in a recording to the command.
void import_recording(Input& input, ImportContext& context);

}  // namespace footfall::ffr
