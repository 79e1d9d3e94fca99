// Lays the nodes out in the order that they are visited, so that the prefetcher can follow.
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
  for (unsigned i = 0; i < kNodes; i++) {
    nodes[i] = (struct Node){list, i};
    list = &nodes[i];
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
