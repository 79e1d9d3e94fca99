// SPDX-License-Identifier: GPL-2.0-or-later
// Process images: the first one, and those that fork and exec make.
#ifndef FOOTFALL_TOOL_PROCESS_H_
#define FOOTFALL_TOOL_PROCESS_H_

#include "core.h"

void process_start(Int inherited_fd);
void process_exit(void);

#endif  // FOOTFALL_TOOL_PROCESS_H_
