// SPDX-License-Identifier: GPL-2.0-or-later
// The sockets to footfall. One is inherited across fork and exec, and serves only to say hello.
// The other belongs to this process image: it carries doorbells, open files and Valgrind's
// messages, and its closing tells each side that the other has gone.
#ifndef FOOTFALL_TOOL_LINK_H_
#define FOOTFALL_TOOL_LINK_H_

#include "core.h"

#define FF_SOCKET_OPTION "--footfall-socket"
// The same, as the recorder hands it on at an exec.
#define FF_CHILD_SOCKET_OPTION "--footfall-child-socket"

// Moves the inherited socket out of the program's reach.
void link_adopt(Int inherited_fd);

// Introduces this image, and returns the ring's memory file, or -1 when footfall has gone.
Int link_connect(Bool forked, UInt* ring_bytes);

// Introduces an image that Valgrind could not start after an exec, and sends a line of text for it.
// It does nothing once the tool has started, or for the first program, which footfall itself waits
// for.
void link_report_failed_start(const HChar* line);

Bool link_is_up(void);
void link_ring_doorbell(void);
void link_wait_for_doorbell(void);
Bool link_send_module_file(Int fd);

// Says whether the inherited socket is to outlive the coming exec.
void link_pass_to_exec(Bool pass);

#endif  // FOOTFALL_TOOL_LINK_H_
