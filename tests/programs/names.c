// Each block is filled with a number of words that is its own, by which a test finds its object.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define APART __attribute__((noinline))

struct point {
  double x;
  double y;
};

typedef struct {
  int key;
  long value;
} Entry;

struct graph {
  long count;
  long edges;
  int* offsets;
  struct point* positions;
};

struct text {
  long length;
  char letters[];
};

struct span {
  long first;
  long last;
};

struct point corners[100];
static Entry* registry;
static char* pool_next;
static char* pool_end;
static void* volatile last;

APART void fill(void* block, long words) {
  if (block == NULL) abort();
  for (long i = 0; i < words; ++i) ((volatile long*)block)[i] = i;
  last = block;
}

APART void* checked(size_t bytes) {
  void* block = malloc(bytes);
  if (block == NULL) abort();
  return block;
}

APART void* cleared(size_t count, size_t each) {
  return memset(checked(count * each), 1, count * each);
}

static inline __attribute__((always_inline)) void* inlined(size_t bytes) {
  void* block = malloc(bytes);
  if (block == NULL) exit(1);
  return block;
}

APART void* with_header(size_t bytes) {
  size_t* header = malloc(bytes + 2 * sizeof *header);
  if (header == NULL) return NULL;
  header[0] = bytes;
  return header + 2;
}

APART void* aligned(size_t bytes) {
  void* block = NULL;
  if (posix_memalign(&block, 64, bytes) != 0) abort();
  return block;
}

APART int into(void** place, size_t bytes) {
  *place = malloc(bytes);
  return *place == NULL;
}

APART struct point* new_points(size_t count) {
  struct point* points = checked(count * sizeof *points);
  points[0].x = 1;
  return points;
}

APART void* from_pool(size_t bytes) {
  if (pool_next == pool_end) {
    pool_next = malloc(1 << 16);  // the pool's own
    pool_end = pool_next + (1 << 16);
  }
  pool_next += bytes;
  return pool_next - bytes;
}

APART void start_registry(void) {
  registry = malloc(100 * sizeof *registry);  // for the registry
}

APART void connect(struct graph* graph, long count) {
  graph->offsets = malloc(count * sizeof(int));  // for the offsets
  graph->positions = cleared(count, sizeof(struct point));
  graph->count = count;
}

APART void use_wrappers(void) {
  double* plain = malloc(1000);
  fill(plain, 101);
  long* log = checked(1000);
  fill(log, 102);
  Entry* table = cleared(100, sizeof *table);
  fill(table, 103);
  float* first = inlined(1000);
  fill(first, 104);
  uint32_t* second = inlined(1000);
  fill(second, 105);
  struct point* headed = with_header(1600);
  fill(headed, 106);
  double* wide = aligned(1024);
  fill(wide, 107);
  short* given = NULL;
  if (into((void**)&given, 1000) != 0) abort();
  fill(given, 108);
  struct point* path = new_points(100);
  fill(path, 109);
  void* all[] = {plain, log, table, first, second, headed, wide, given, path};
  for (size_t i = 0; i < sizeof all / sizeof *all; ++i) last = all[i];
}

APART void use_places(void) {
  start_registry();
  fill(registry, 110);
  struct graph roads;
  connect(&roads, 300);
  fill(roads.offsets, 111);
  fill(roads.positions, 112);
  fill(corners, 113);
  struct point* mapped =
      mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  fill(mapped, 114);
  last = mapped;
}

APART void use_arrays(int count) {
  struct graph* maps = calloc(count, sizeof *maps);
  for (int i = 0; i < count; ++i) maps[i].offsets = malloc(1000);  // for each map
  fill(maps[count - 1].offsets, 119);
  double** rows = calloc(count, sizeof *rows);
  for (int i = 0; i < count; ++i) rows[i] = checked(1000);  // for each row
  fill(rows[count - 1], 120);
  last = maps;
  last = rows;
}

APART void use_doubtful_types(void) {
  void* untyped = malloc(1001);
  fill(untyped, 115);
  struct point* uneven = malloc(1000);
  fill(uneven, 116);
  struct point* pooled = from_pool(1024);
  fill(pooled, 117);
  struct text* line = malloc(sizeof *line + 1000);
  fill(line, 118);
  void* all[] = {untyped, uneven, pooled, line};
  for (size_t i = 0; i < sizeof all / sizeof *all; ++i) last = all[i];
}

APART struct point* new_shape(size_t bytes) {
  struct point* centre = malloc(bytes);
  centre->x = 0;
  return centre;
}

APART void use_mixed_blocks(long count) {
  struct point* derived = new_shape(count * 4);
  fill(derived, 121);
  struct span* header = malloc(sizeof *header + count * sizeof(int));
  fill(header, 122);
  struct point* both = malloc(count * (sizeof(struct point) + sizeof(Entry)));
  Entry* later = (Entry*)(both + count);
  fill(both, 100);
  fill(later, 23);
  void* all[] = {derived, header, both, later};
  for (size_t i = 0; i < sizeof all / sizeof *all; ++i) last = all[i];
}

int main(int count, char** arguments) {
  last = arguments;
  use_arrays(count + 2);
  use_mixed_blocks(count * 400L);
  use_wrappers();
  use_places();
  use_doubtful_types();
  return 0;
}
