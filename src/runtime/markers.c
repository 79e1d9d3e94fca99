#include <footfall/footfall.h>

#include "runtime/requests.h"

// A Valgrind client request: rotations that leave %rdi as it was, then a no-op, with %rax
// pointing at the arguments. Valgrind's own macro builds the arguments on the stack; constant
// ones keep those stores out of the recording.
#if defined(__x86_64__)
#define SEND_REQUEST(number)                                                  \
  static const unsigned long kArguments[6] = {number};                        \
  __asm__ volatile(                                                           \
      "rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi\n\t" \
      "xchgq %%rbx, %%rbx" ::"a"(kArguments)                                  \
      : "rdx", "cc", "memory")
#else
#define SEND_REQUEST(number) (void)(number)  // there is no recorder to hear it
#endif

void footfall_recording_start(void) { SEND_REQUEST(FOOTFALL_REQUEST_START); }

void footfall_recording_stop(void) { SEND_REQUEST(FOOTFALL_REQUEST_STOP); }
