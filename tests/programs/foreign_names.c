// Symbols as rustc writes them, and static data of any size.
#ifndef STATIC_BYTES
#define STATIC_BYTES 1
#endif

static volatile char data[STATIC_BYTES];

void work(void) __asm__("_ZN3app14Table$LT$T$GT$4work17h1eab6cb397fdfa44E.llvm.17");
__attribute__((noinline)) void work(void) { data[0] = 1; }

int main(void) {
  work();
  return 0;
}
