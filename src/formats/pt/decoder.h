// Turns an Intel PT trace into executions.
#pragma once

#include "formats/pt/packets.h"
#include "formats/pt/trace.h"
#include "model/execution.h"
#include "model/losses.h"
#include "symbols/binary_finder.h"

namespace footfall::pt {

// Pieces are decoded on `jobs` threads, and given to the consumer on this one, in the order of
// time. The result does not depend on `jobs`.
PacketCounts decode(const Trace& trace, const BinaryPlaces& places, uint32_t jobs, Catalog& catalog,
                    ExecutionConsumer& consumer, Losses& losses);

// Records as a loss any bytes before a stream's first PSB, as in a ring that has wrapped.
void note_unsynced_bytes(const Trace& trace, Losses& losses);

}  // namespace footfall::pt
