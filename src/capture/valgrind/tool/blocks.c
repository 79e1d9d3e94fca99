// SPDX-License-Identifier: GPL-2.0-or-later
#include "blocks.h"

#include "pub_tool_hashtable.h"

#include "modules.h"
#include "ring.h"

typedef struct Definition {
  struct Definition* next;  // `next` and `hash` are what a VgHashTable needs of a node
  UWord hash;
  UInt id;
  UInt bytes;
  ULong packet[];  // an FfBlock with id 0, and what follows it
} Definition;

static VgHashTable* by_content;
static XArray* by_id;

void blocks_reset(void) {
  // A forked child leaves its parent's tables alone: freeing them would copy every page.
  by_content = VG_(HT_construct)("footfall.blocks");
  by_id = VG_(newXA)(VG_(malloc), "footfall.block_ids", VG_(free), sizeof(Definition*));
}

static Word compare(const void* left, const void* right) {
  const Definition* a = left;
  const Definition* b = right;
  return a->bytes != b->bytes || VG_(memcmp)(a->packet, b->packet, a->bytes) != 0;
}

static UChar* append(UChar* to, const void* from, SizeT bytes) {
  VG_(memcpy)(to, from, bytes);
  return to + bytes;
}

static ULong intern(const BlockDraft* draft, UInt module, const UChar* code) {
  struct FfBlock head = draft->head;
  head.id = 0;
  head.module = module;
  head.code_bytes = 0;
  for (UInt i = 0; i < head.instructions; i++) head.code_bytes += draft->lengths[i];
  const SizeT access_bytes = head.accesses * sizeof(struct FfAccess);
  const SizeT bytes =
      VG_ROUNDUP(sizeof head + access_bytes + head.instructions + head.code_bytes, 8);

  Definition* block = VG_(calloc)("footfall.block", 1, sizeof(Definition) + bytes);
  block->bytes = bytes;
  UChar* end = append((UChar*)block->packet, &head, sizeof head);
  end = append(end, draft->accesses, access_bytes);
  end = append(end, draft->lengths, head.instructions);
  append(end, code, head.code_bytes);
  for (SizeT i = 0; i < bytes / 8; i++) {
    block->hash = (block->hash ^ block->packet[i]) * 0x9e3779b97f4a7c15ULL;
    block->hash ^= block->hash >> 32;
  }

  const Definition* known = VG_(HT_gen_lookup)(by_content, block, compare);
  if (known != NULL) {
    VG_(free)(block);
    head.id = known->id;
  } else {
    head.id = block->id = VG_(addToXA)(by_id, &block) + 1;
    VG_(HT_add_node)(by_content, block);
    ring_put_packet(kFfBlock, &head, sizeof head, (UChar*)block->packet + sizeof head,
                    bytes - sizeof head);
  }
  return (ULong)head.id << kFfRecordIdShift | head.record_words;
}

ULong blocks_intern(const BlockDraft* draft) {
  return intern(draft, modules_find(draft->head.address), (const UChar*)draft->head.address);
}

void blocks_commit_cut(Addr next) {
  // Defining the shorter block moves the cursor, so the record is set aside first.
  static ULong record[kFfMaxRecordWords];
  static BlockDraft cut;
  const ULong* unfinished = (const ULong*)ring_page.control.cursor;
  const ULong id = unfinished[0] >> kFfRecordIdShift;
  if (id == 0 || id > (ULong)VG_(sizeXA)(by_id)) return;
  const Definition* block = *(Definition**)VG_(indexXA)(by_id, (Word)id - 1);
  const struct FfBlock* whole = (const struct FfBlock*)block->packet;
  const struct FfAccess* accesses = (const struct FfAccess*)(whole + 1);
  const UChar* lengths = (const UChar*)(accesses + whole->accesses);

  cut.head = (struct FfBlock){.address = whole->address, .record_words = 1};
  Addr reached = whole->address;
  while (cut.head.instructions < whole->retired && reached != next) {
    reached += cut.lengths[cut.head.instructions] = lengths[cut.head.instructions];
    cut.head.retired = ++cut.head.instructions;
  }
  if (reached != next || cut.head.instructions == 0) return;

  for (UInt i = 0; i < whole->accesses && accesses[i].instruction < cut.head.instructions; i++) {
    cut.accesses[cut.head.accesses++] = accesses[i];
    if (accesses[i].word >= cut.head.record_words) cut.head.record_words = accesses[i].word + 1;
  }
  VG_(memcpy)(record, unfinished, cut.head.record_words * sizeof *record);
  record[0] = intern(&cut, whole->module, lengths + whole->instructions);
  ring_put_record(record, cut.head.record_words);
}
