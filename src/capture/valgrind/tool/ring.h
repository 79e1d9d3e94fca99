// SPDX-License-Identifier: GPL-2.0-or-later
// The writing end of the shared ring. A packet of records is always open at the cursor, and
// translated code appends to it inline; everything else is called from C, between blocks.
// Valgrind runs one thread at a time, so nothing here locks.
#ifndef FOOTFALL_TOOL_RING_H_
#define FOOTFALL_TOOL_RING_H_

#include "core.h"

// The control page is mapped over this, so that translations can hold its address.
typedef union {
  struct FfControl control;
  UChar page[kFfControlBytes];
} RingPage;
extern RingPage ring_page;

// Translated code calls ring_make_room() when the cursor is past this address. Short of it there
// is room for all the records of one translation.
extern Addr ring_limit;
void ring_make_room(void);

// Gets this process image a ring of its own: a private one if footfall has gone.
void ring_open(Bool forked);

// False once nobody wants more records. The program then runs on without instrumentation.
Bool ring_wants_records(void);

void ring_put_record(const ULong* words, UInt count);
void ring_put_packet(UInt type, const void* head, SizeT head_bytes, const void* tail,
                     SizeT tail_bytes);
// For a packet whose head ends in an FfText, which this fills in.
void ring_put_with_text(UInt type, void* head, SizeT head_bytes, const HChar* text);
void ring_put_event(UInt kind, ULong a, ULong b, ULong c, ULong d, const HChar* text);
void ring_put_short_event(UInt kind, ULong a, ULong b);
void ring_put_time(void);

// Each makes every record so far visible to footfall. The second also wakes it, and the third
// waits for it.
void ring_publish(void);
void ring_flush(void);
void ring_wait_until_read(void);

#endif  // FOOTFALL_TOOL_RING_H_
