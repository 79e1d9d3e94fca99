// Kernels whose addresses follow no order. `size` is a number of items, and a power of two.
#include "kernel.h"

typedef struct Node {
  struct Node* links[2];
  uint64_t key;
  uint64_t rest[5];
} Node;

static Node* nodes;
static Node** buckets;
static uint64_t* table;
static uint32_t* indices;

// A number below `size` for each such number.
static size_t shuffled(size_t i, size_t size) {
  const size_t mixed = i * 0x9e3779b1 % size;
  return (mixed ^ mixed >> 7) * 0x2545f491 % size;
}

static void make_list(size_t size) {
  nodes = touched(size * sizeof *nodes);
  for (size_t i = 0; i < size; ++i)
    nodes[shuffled(i, size)].links[0] = &nodes[shuffled((i + 1) % size, size)];
}

static void make_ordered_list(size_t size) {
  nodes = touched(size * sizeof *nodes);
  for (size_t i = 0; i < size; ++i) nodes[i].links[0] = &nodes[(i + 1) % size];
}

static void make_tree(size_t size) {
  nodes = touched(size * sizeof *nodes);
  for (size_t i = 1; i < size; ++i)
    nodes[shuffled((i - 1) / 2, size)].links[i % 2] = &nodes[shuffled(i, size)];
}

static void make_hash_table(size_t size) {
  nodes = touched(size * sizeof *nodes);
  buckets = touched(size * sizeof(Node*));
  for (size_t i = 0; i < size; ++i) {
    nodes[i] = (Node){.links = {buckets[scrambled(i) % size]}, .key = i};
    buckets[scrambled(i) % size] = &nodes[i];
  }
}

static void make_table(size_t size) {
  table = touched(size * sizeof *table);
  for (size_t i = 0; i < size; ++i) table[i] = i;
}

// Each of the `size` rows of the graph or the sparse matrix has eight entries.
static void make_graph(size_t size) {
  table = touched(size * sizeof *table);
  indices = touched(9 * size * sizeof *indices);
  for (size_t i = 0; i < 8 * size; ++i) indices[i] = scrambled(i) % size;
}

static uint64_t chase(size_t size, size_t rounds) {
  const Node* node = &nodes[size / 2];
  while (rounds-- > 0) node = node->links[0];
  return node->key;
}

static uint64_t chase_four(size_t size, size_t rounds) {
  const Node* four[4];
  for (size_t k = 0; k < 4; ++k) four[k] = &nodes[shuffled(k * size / 4, size)];
  while (rounds-- > 0) {
    for (size_t k = 0; k < 4; ++k) four[k] = four[k]->links[0];
  }
  return four[0]->key + four[1]->key + four[2]->key + four[3]->key;
}

static uint64_t descend(size_t size, size_t rounds) {
  uint64_t total = 0;
  for (size_t i = 0; i < rounds; ++i) {
    uint64_t turns = scrambled(i);
    for (const Node* node = &nodes[shuffled(0, size)]; node != NULL; turns /= 2) {
      total += node->key + 1;
      node = node->links[turns % 2];
    }
  }
  return total;
}

static uint64_t look_up(size_t size, size_t rounds) {
  uint64_t found = 0;
  for (size_t i = 0; i < rounds; ++i) {
    const uint64_t key = scrambled(i) & (2 * size - 1);
    const Node* node = buckets[scrambled(key) & (size - 1)];
    while (node != NULL && node->key != key) node = node->links[0];
    found += node != NULL;
  }
  return found;
}

static uint64_t gather(size_t size, size_t rounds) {
  uint64_t total = 0;
  for (size_t i = 0; i < rounds; ++i) total += table[scrambled(i) & (size - 1)];
  return total;
}

static uint64_t count(size_t size, size_t rounds) {
  for (size_t i = 0; i < rounds; ++i) ++table[scrambled(i) & (size - 1)];
  return 0;
}

static uint64_t scatter(size_t size, size_t rounds) {
  for (size_t i = 0; i < rounds; ++i) table[scrambled(i) & (size - 1)] = i;
  return 0;
}

static inline uint64_t hash_gathered(size_t size, size_t rounds, size_t ahead) {
  uint64_t hash = 0;
  for (size_t i = 0; i < rounds; ++i) {
    if (ahead > 0) __builtin_prefetch(&table[scrambled(i + ahead) & (size - 1)]);
    const uint64_t value = table[scrambled(i) & (size - 1)];
    for (int k = 0; k < 4; ++k) hash = scrambled(hash + value);
  }
  return hash;
}

static uint64_t busy_gather(size_t size, size_t rounds) { return hash_gathered(size, rounds, 0); }
static uint64_t prefetched(size_t size, size_t rounds) { return hash_gathered(size, rounds, 24); }

static uint64_t search(size_t size, size_t rounds) {
  uint64_t total = 0;
  for (size_t i = 0; i < rounds; ++i) {
    const uint64_t key = scrambled(i) % (size - 1000);
    size_t low = 0;
    for (size_t high = size - 1000; low < high;) {
      const size_t middle = (low + high) / 2;
      if (table[middle] == key) break;
      if (table[middle] < key) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    total += low;
  }
  return total;
}

static uint64_t sparse_product(size_t size, size_t rounds) {
  for (; rounds > 0; --rounds, end_round()) {
    for (size_t row = 0; row < size; ++row) {
      uint32_t total = 0;
      for (size_t k = 0; k < 8; ++k) total += table[indices[8 * row + k]];
      indices[8 * size + row] = total;
    }
  }
  return 0;
}

static uint64_t breadth_first(size_t size, size_t rounds) {
  uint32_t* const queue = &indices[8 * size];
  size_t end = 1;
  table[0] = rounds;
  for (size_t next = 0; next < end; ++next) {
    for (size_t k = 0; k < 8; ++k) {
      const uint32_t other = indices[8 * (size_t)queue[next] + k];
      if (table[other] != 0) continue;
      table[other] = table[queue[next]] + 1;
      queue[end++] = other;
    }
  }
  return end;
}

const Kernel kLinkKernels[] = {{"list-in-memory", make_list, chase, 2UL * kMega, 300000},
                               {"list-in-last-cache", make_list, chase, 64UL * kKilo, 2000000},
                               {"list-in-cache", make_list, chase, 4UL * kKilo, 5000000},
                               {"four-lists", make_list, chase_four, 2UL * kMega, 200000},
                               {"ordered-list", make_ordered_list, chase, 2UL * kMega, 4000000},
                               {"tree", make_tree, descend, 2UL * kMega, 50000},
                               {"hash-table", make_hash_table, look_up, 2UL * kMega, 600000},
                               {"small-hash-table", make_hash_table, look_up, 4UL * kKilo, 2000000},
                               {"gather", make_table, gather, 32UL * kMega, 3000000},
                               {"random-counts", make_table, count, 16UL * kMega, 2000000},
                               {"scatter", make_table, scatter, 16UL * kMega, 2000000},
                               {"gather-in-last-cache", make_table, gather, 512UL * kKilo, 8000000},
                               {"prefetched-gather", make_table, prefetched, 16UL * kMega, 1000000},
                               {"busy-gather", make_table, busy_gather, 16UL * kMega, 1000000},
                               {"binary-search", make_table, search, 16UL * kMega, 80000},
                               {"small-binary-search", make_table, search, 4UL * kKilo, 400000},
                               {"breadth-first", make_graph, breadth_first, kMega, 1},
                               {"sparse-product", make_graph, sparse_product, kMega, 1},
                               {0}};
