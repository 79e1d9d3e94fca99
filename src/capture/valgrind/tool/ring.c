// SPDX-License-Identifier: GPL-2.0-or-later
#include "ring.h"

#include "link.h"

// What may be written past ring_limit before the next look at it: a translation's records and a
// packet, then the headers that close a lap.
enum { kSlackBytes = 2 * kFfMaxPacketBytes + 256 };

RingPage ring_page __attribute__((aligned(kFfControlBytes)));
Addr ring_limit;

static struct FfControl* const control = &ring_page.control;
static Addr base;
static UInt ring_bytes = kFfMinRingBytes;

static void map_over(Addr address, SizeT bytes, Int fd, SizeT offset) {
  const UWord flags = fd >= 0 ? VKI_MAP_SHARED : VKI_MAP_PRIVATE | VKI_MAP_ANONYMOUS;
  const SysRes result = VG_(do_syscall)(__NR_mmap, address, bytes, VKI_PROT_READ | VKI_PROT_WRITE,
                                        flags | VKI_MAP_FIXED, fd, offset, 0, 0);
  tl_assert2(!sr_isError(result), "cannot map the ring: error %lu", sr_Err(result));
}

static void set_cursor(Addr cursor) {
  __atomic_store_n(&control->cursor, cursor, __ATOMIC_RELEASE);
}

// Publishes all before `position`, and opens a packet of records there. The cursor moves last:
// after SIGKILL between the two stores it is not ahead of `published`, which reads as no records.
static void open_records_at(Addr position) {
  *(struct FfPacket*)position = (struct FfPacket){kFfRecords, 0};
  __atomic_store_n(&control->published, position - base, __ATOMIC_RELEASE);
  set_cursor(position + sizeof(struct FfPacket));
}

// Returns where the next packet goes. An empty packet of records is written over.
static Addr close_records(void) {
  struct FfPacket* open = (struct FfPacket*)(base + control->published);
  if (control->cursor == (Addr)(open + 1)) return (Addr)open;
  open->bytes = control->cursor - (Addr)open;
  return control->cursor;
}

static void append_packet(UInt type, const void* head, SizeT head_bytes, const void* tail,
                          SizeT tail_bytes) {
  const SizeT bytes = VG_ROUNDUP(sizeof(struct FfPacket) + head_bytes + tail_bytes, 8);
  tl_assert(bytes <= kFfMaxPacketBytes);
  UChar* packet = (UChar*)close_records();
  *(struct FfPacket*)packet = (struct FfPacket){type, bytes};
  VG_(memcpy)(packet + sizeof(struct FfPacket), head, head_bytes);
  VG_(memcpy)(packet + sizeof(struct FfPacket) + head_bytes, tail, tail_bytes);
  open_records_at((Addr)packet + bytes);
}

static void append_time(void) {
  struct vki_timespec now = {0, 0};
  ff_syscall(__NR_clock_gettime, VKI_CLOCK_REALTIME, (RegWord)&now, 0, 0);
  const struct FfEvent event = {.kind = kFfTime,
                                .values = {(ULong)now.tv_sec * 1000000000ULL + now.tv_nsec}};
  append_packet(kFfEvent, &event, sizeof event, NULL, 0);
}

// Whether `bytes` can be written at `position`, or at the ring's start when `wrap` is set,
// without reaching what footfall has yet to read.
static Bool has_room(SizeT position, SizeT bytes, Bool wrap) {
  const SizeT consumed = __atomic_load_n(&control->consumed, __ATOMIC_SEQ_CST);
  if (wrap) return consumed <= position && consumed > bytes;
  return consumed <= position || consumed > position + bytes;
}

void ring_make_room(void) {
  const Addr next = close_records();
  open_records_at(next);
  link_ring_doorbell();

  const SizeT segment = ring_bytes / kFfSegments;
  const SizeT needed = segment + kSlackBytes;
  const Bool wrap = next - base + needed > ring_bytes;
  while (link_is_up() && !has_room(next - base, needed, wrap)) {
    __atomic_store_n(&control->waiting, 1, __ATOMIC_SEQ_CST);
    if (!has_room(next - base, needed, wrap)) link_wait_for_doorbell();
  }
  if (wrap) {
    *(struct FfPacket*)next = (struct FfPacket){kFfWrap, sizeof(struct FfPacket)};
    set_cursor(base);  // no longer ahead of `published`, wherever that is
    open_records_at(base);
  }
  ring_limit = base + control->published + segment;
  append_time();
}

void ring_open(Bool forked) {
  const UInt inherited_bytes = ring_bytes;
  const Int memory = link_connect(forked, &ring_bytes);
  if (forked) {
    tl_assert(ring_bytes == inherited_bytes);
  } else {
    const SysRes place = VG_(am_mmap_anon_float_valgrind)(ring_bytes);
    tl_assert2(!sr_isError(place), "no address space for the ring");
    base = sr_Res(place);
  }
  // A forked child takes the same addresses, and so loses sight of its parent's ring.
  map_over((Addr)&ring_page, kFfControlBytes, memory, 0);
  map_over(base, ring_bytes, memory, memory >= 0 ? kFfControlBytes : 0);
  if (memory >= 0) VG_(close)(memory);

  control->base = base;
  open_records_at(base);
  ring_limit = base + ring_bytes / kFfSegments;
}

Bool ring_wants_records(void) {
  return link_is_up() && !__atomic_load_n(&control->muted, __ATOMIC_RELAXED);
}

static void ensure_room(void) {
  if (control->cursor > ring_limit) ring_make_room();
}

void ring_put_record(const ULong* words, UInt count) {
  ensure_room();
  VG_(memcpy)((void*)control->cursor, words, count * sizeof *words);
  set_cursor(control->cursor + count * sizeof *words);
}

void ring_put_packet(UInt type, const void* head, SizeT head_bytes, const void* tail,
                     SizeT tail_bytes) {
  ensure_room();
  append_packet(type, head, head_bytes, tail, tail_bytes);
}

void ring_put_with_text(UInt type, void* head, SizeT head_bytes, const HChar* text) {
  const SizeT bytes = text == NULL ? 0 : VG_(strnlen)(text, kFfMaxTextBytes);
  ((struct FfText*)((UChar*)head + head_bytes))[-1] = (struct FfText){bytes, 0};
  ring_put_packet(type, head, head_bytes, text, bytes);
}

void ring_put_event(UInt kind, ULong a, ULong b, ULong c, ULong d, const HChar* text) {
  struct FfEvent event = {.kind = kind, .values = {a, b, c, d}};
  ring_put_with_text(kFfEvent, &event, sizeof event, text);
}

void ring_put_short_event(UInt kind, ULong a, ULong b) {
  typedef struct {
    struct FfPacket head;
    struct FfShortEvent event;
  } Packet;
  ensure_room();
  Packet* packet = (Packet*)close_records();
  *packet = (Packet){{kFfShortEvent, sizeof(Packet)}, {kind, {a, b}}};
  open_records_at((Addr)(packet + 1));
}

void ring_put_time(void) {
  ensure_room();
  append_time();
}

void ring_publish(void) {
  ensure_room();
  open_records_at(close_records());
}

void ring_flush(void) {
  ring_put_time();
  link_ring_doorbell();
}

static Bool is_all_read(void) {
  return __atomic_load_n(&control->consumed, __ATOMIC_SEQ_CST) == control->published;
}

void ring_wait_until_read(void) {
  ring_flush();
  while (link_is_up() && !is_all_read()) {
    __atomic_store_n(&control->waiting, 1, __ATOMIC_SEQ_CST);
    if (!is_all_read()) link_wait_for_doorbell();
  }
}
