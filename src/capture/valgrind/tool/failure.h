// SPDX-License-Identifier: GPL-2.0-or-later
// Tells footfall when Valgrind gives up. The parent of such a process sees only an exit status,
// which it may ignore, and footfall could not otherwise tell the failure from a SIGKILL.
#ifndef FOOTFALL_TOOL_FAILURE_H_
#define FOOTFALL_TOOL_FAILURE_H_

// The program has ended, so Valgrind's coming exit is no failure.
void failure_expect_exit(void);

#endif  // FOOTFALL_TOOL_FAILURE_H_
