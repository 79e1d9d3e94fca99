#pragma once

#include "pipeline/sources.h"
#include "render/report.h"

namespace footfall {

Report report_on(Sources& sources);

}  // namespace footfall
