// SPDX-License-Identifier: GPL-2.0-or-later
// What the tool does around the program's system calls.
#ifndef FOOTFALL_TOOL_SYSCALLS_H_
#define FOOTFALL_TOOL_SYSCALLS_H_

void syscalls_subscribe(void);

#endif  // FOOTFALL_TOOL_SYSCALLS_H_
