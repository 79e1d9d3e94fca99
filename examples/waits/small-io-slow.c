// Each record goes to the kernel in a write of its own.
#include <stdio.h>

int main(void) {
  FILE* log = fopen("/dev/null", "w");
  if (log == NULL) return 1;
  for (long record = 0; record < 300000; record++) {
    fprintf(log, "%ld\n", record);
    fflush(log);
  }
  return fclose(log);
}
