// The program waits for the disk after each record.
#include <stdio.h>
#include <unistd.h>

#include "work.h"

static void save(FILE* journal) {
  fflush(journal);
  fdatasync(fileno(journal));
}

int main(void) {
  FILE* journal = fopen("journal.txt", "w");
  if (journal == NULL) return 1;
  for (int record = 0; record < 1000; record++) {
    fprintf(journal, "%lu\n", compute(100000));
    save(journal);
  }
  fclose(journal);
  return unlink("journal.txt");
}
