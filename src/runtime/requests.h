// The Valgrind client requests by which libfootfall speaks to the recorder. Programs carry these
// numbers with them, so they never change.
#ifndef FOOTFALL_RUNTIME_REQUESTS_H_
#define FOOTFALL_RUNTIME_REQUESTS_H_

#define FOOTFALL_REQUEST_START 0x46460000UL  // 'F', 'F', 0
#define FOOTFALL_REQUEST_STOP 0x46460001UL

#endif  // FOOTFALL_RUNTIME_REQUESTS_H_
