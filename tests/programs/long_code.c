// Runs straight code of about 64 KiB a hundred times.
__attribute__((noinline, aligned(64))) static void long_code(void) {
  __asm__ volatile(".rept 8191\n .byte 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0\n .endr");
}

int main(void) {
  for (int i = 0; i < 100; ++i) long_code();
  return 0;
}
