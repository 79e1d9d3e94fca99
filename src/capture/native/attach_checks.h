#pragma once

#include <sys/types.h>

#include <string>

namespace footfall::native {

// Throws Error with the cause, if /proc shows that the process cannot be attached to.
void check_attachable(pid_t pid);

// What would let this user trace the process, as a clause.
std::string cure_for_refusal(pid_t pid);

}  // namespace footfall::native
