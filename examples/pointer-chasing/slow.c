// Walks a list whose nodes are scattered, as they are after a long run of insertions and removals.
#include <stdio.h>
#include <stdlib.h>

enum { kNodes = 1 << 22 };

struct Node {
  struct Node* next;
  long value;
};

int main(int argc, char** argv) {
  const int rounds = argc > 1 ? atoi(argv[1]) : 2;
  struct Node* nodes = malloc(kNodes * sizeof *nodes);
  struct Node* list = NULL;
  for (unsigned i = 0, place = 0; i < kNodes; i++) {
    place = (place * 1664525 + 1013904223) % kNodes;
    nodes[place] = (struct Node){list, i};
    list = &nodes[place];
  }
  long sum = 0;
  for (int round = 0; round < rounds; round++) {
    for (const struct Node* node = list; node != NULL; node = node->next)
      sum += node->value ^ round;
  }
  printf("%ld\n", sum);
  free(nodes);
  return 0;
}
