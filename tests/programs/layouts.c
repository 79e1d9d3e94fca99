// With -DEDITED, each type has the layout that a test tries with --what-if.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

enum { kCount = 1 << 16, kRounds = 8, kSteps = 200000 };

static volatile double result;

#ifdef EDITED
struct particle {
  char tag;
  char name[40];
};
struct moving {
  double x;
  double speed;
};
struct node {
  struct node* next;
  long key;
  char payload[176];
};
struct cell {
  struct cell* next;
  long value;
  char padding[80];
};
struct slot {
  volatile long count;
  char padding[56];
};
#else
struct particle {
  double x;
  char tag;
  double speed;
  char name[40];
};
struct node {
  struct node* next;
  char payload[176];
  long key;
};
struct cell {
  struct cell* next;
  long value;
};
struct slot {
  volatile long count;
};
#endif

static _Alignas(64) struct slot slots[2];
static _Alignas(64) struct {
  volatile long sent;
  volatile long received;
} totals;

APART static void move_particles(void) {
  struct particle* particles = malloc(kCount * sizeof *particles);
#ifdef EDITED
  struct moving* hot = malloc(kCount * sizeof *hot);
#else
  struct particle* hot = particles;
#endif
  for (int i = 0; i < kCount; ++i) {
    ((volatile struct particle*)particles)[i].tag = 1;
    *(volatile double*)&hot[i].x = 0;
    *(volatile double*)&hot[i].speed = i;
  }
  for (int round = 0; round < kRounds; ++round) {
    for (int i = 0; i < kCount; ++i) *(volatile double*)&hot[i].x += hot[i].speed;  // moves
  }
  if ((void*)hot != particles) free(hot);
  free(particles);
}

APART static void copy_particles(void) {
  struct particle* from = calloc(kCount, sizeof *from);
  struct particle* to = calloc(kCount, sizeof *to);
  for (int round = 0; round < kRounds; ++round) {
    ((volatile struct particle*)from)[round].tag = 1;
    memcpy(to, from, (kCount - round) * sizeof *to);
    result = ((volatile struct particle*)to)[round].tag;
  }
  free(from);
  free(to);
}

// Pairs of cells are read whole, and more cells lie within another struct.
APART static void read_pairs(void) {
  typedef long Pair __attribute__((vector_size(16), aligned(8), may_alias));
  static struct cell alone[kCount];
  static struct row { struct cell cells[kCount]; } within;
  volatile Pair copy = {0};
  for (int i = 0; i < kCount; ++i) {
    copy = *(volatile Pair*)&alone[i];
    result = (double)((volatile struct cell*)within.cells)[i].value;
  }
  result = (double)copy[0];
}

APART static void grow_cells(void) {
  struct cell* cells = NULL;
  for (int count = 1; count < kCount; count *= 2) {
    struct cell* more = realloc(cells, count * sizeof *cells);
    if (more == NULL) abort();
    cells = more;
    for (int i = 0; i < count; ++i) ((volatile struct cell*)cells)[i].value = i;
  }
  free(cells);
}

APART static void search_nodes(void) {
  static struct node* all[kCount];
  for (int i = 0; i < kCount; ++i) all[i] = malloc(sizeof(struct node));
  for (unsigned i = 0; i < kCount; ++i) {
    all[i]->next = all[(i * 1664525 + 1013904223) % kCount];
    all[i]->key = i;
  }
  long sum = 0;
  const struct node* at = all[0];
  for (int step = 0; step < kRounds * kCount; ++step, at = at->next) sum += at->key;
  result = (double)sum;
}

APART static void walk_cells(void) {
  struct cell* head = NULL;
  for (int i = 0; i < kCount; ++i) {
    struct cell* added = malloc(sizeof *added);
    added->next = head;
    added->value = i;
    head = added;
  }
  for (int round = 0; round < kRounds; ++round) {
    for (const volatile struct cell* at = head; at != NULL; at = at->next)
      result = (double)at->value;
  }
}

static void* count(void* slot) {
  for (int i = 0; i < kSteps; ++i) ++((struct slot*)slot)->count;
  return NULL;
}

static void* receive(void* unused) {
  for (int i = 0; i < kSteps; ++i) ++totals.received;
  return unused;
}

int main(int words, char** arguments) {
  const char* how = arguments[words - 1];
  pthread_t other = 0;
  if (strcmp(how, "particles") == 0) move_particles();
  if (strcmp(how, "copies") == 0) copy_particles();
  if (strcmp(how, "pairs") == 0) read_pairs();
  if (strcmp(how, "grown") == 0) grow_cells();
  if (strcmp(how, "nodes") == 0) search_nodes();
  if (strcmp(how, "cells") == 0) walk_cells();
  if (strcmp(how, "slots") == 0) {
    pthread_create(&other, NULL, count, &slots[1]);
    count(&slots[0]);
    pthread_join(other, NULL);
  } else if (strcmp(how, "totals") == 0) {
    pthread_create(&other, NULL, receive, NULL);
    for (int i = 0; i < kSteps; ++i) ++totals.sent;
    pthread_join(other, NULL);
  }
  return 0;
}
