// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules.h"

#include "hooks.h"
#include "link.h"
#include "ring.h"

typedef struct {
  Addr first;
  Addr last;
  UInt id;
} Module;

static XArray* modules;
static UInt last_id;

void modules_reset(void) {
  if (modules != NULL) VG_(deleteXA)(modules);
  modules = VG_(newXA)(VG_(malloc), "footfall.modules", VG_(free), sizeof(Module));
  last_id = 0;
}

// Sends the file at `path`, if it is still the one that was mapped.
static Bool send_file(const HChar* path, const NSegment* segment) {
  const SysRes opened = VG_(open)(path, VKI_O_RDONLY | VKI_O_NONBLOCK, 0);
  if (sr_isError(opened)) return False;
  const Int fd = (Int)sr_Res(opened);
  struct vg_stat status;
  const Bool sent = VG_(fstat)(fd, &status) == 0 && status.ino == segment->ino &&
                    VKI_S_ISREG(status.mode) && link_send_module_file(fd);
  VG_(close)(fd);
  return sent;
}

UInt modules_find(Addr code) {
  for (Word i = VG_(sizeXA)(modules) - 1; i >= 0; i--) {
    const Module* module = VG_(indexXA)(modules, i);
    if (module->first <= code && code <= module->last) return module->id;
  }
  const NSegment* segment = VG_(am_find_nsegment)(code);
  const HChar* path = segment == NULL ? NULL : VG_(am_get_filename)(segment);
  if (path == NULL) return 0;

  const Module module = {segment->start, segment->end, ++last_id};
  struct FfModule packet = {.id = module.id,
                            .has_file = send_file(path, segment),
                            .bias = segment->start - segment->offset,
                            .inode = segment->ino};
  ring_put_with_text(kFfModule, &packet, sizeof packet, path);
  ring_wait_until_read();  // before the program can change the file
  hooks_adopt();
  VG_(addToXA)(modules, &module);
  return module.id;
}

// The index of some module in the range, or -1.
static Word find_overlap(Addr start, SizeT bytes) {
  Word i = VG_(sizeXA)(modules) - 1;
  for (; i >= 0; i--) {
    const Module* module = VG_(indexXA)(modules, i);
    if (module->first < start + bytes && start <= module->last) break;
  }
  return i;
}

Bool modules_overlap(Addr start, SizeT bytes) { return find_overlap(start, bytes) >= 0; }

void modules_forget(Addr start, SizeT bytes) {
  hooks_forget(start, bytes);
  for (Word i = 0; (i = find_overlap(start, bytes)) >= 0;) VG_(removeIndexXA)(modules, i);
}
