// Functions whose accesses are known. Each one that is named gets its own buffer in rdi.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

#define FUNCTION(name, body)                                                                   \
  __asm__(".pushsection .text; .globl " #name "; .type " #name ", @function\n" #name ": " body \
          "\nret; .size " #name ", .-" #name "; .popsection")
#define MASK(bits) "mov $" #bits ", %eax; kmovd %eax, %k1; "

const int indexes[16] = {5, -3, 9, 9, 0, 40, 7, 2, 11, 13, 17, 19, 23, 29, 31, -37};
const long wide_indexes[8] = {5, -3, 9, 9, 0, 40, 7, 2};
const int signs[8] = {-1, 0, 1, -1, 0, 0, 0, -1};
enum { kBuffers = 32 };
static char buffers[kBuffers][8192] __attribute__((aligned(64)));

FUNCTION(whole_vector, "vmovups (%rdi), %zmm0; vmovups %zmm0, 64(%rdi)");
FUNCTION(masked_load, MASK(0x8005) "vmovups 64(%rdi), %zmm0{%k1}{z}");
FUNCTION(masked_store, MASK(0x82) "vmovupd %zmm0, 128(%rdi){%k1}");
FUNCTION(masked_bytes,
         "movabs $0x8000000100000001, %rax; kmovq %rax, %k1; vmovdqu8 %zmm0, (%rdi){%k1}");
FUNCTION(masked_short_vector, MASK(0xfff2) "vmovdqu32 (%rdi), %xmm17{%k1}");
FUNCTION(masked_arithmetic, MASK(0x0c) "vpaddq (%rdi), %zmm1, %zmm0{%k1}");
FUNCTION(masked_widening, MASK(0x0a) "vpmovzxbd (%rdi), %zmm0{%k1}");
FUNCTION(masked_narrowing, MASK(0x0a) "vpmovqw %zmm0, (%rdi){%k1}");
FUNCTION(empty_mask, MASK(0) "vmovups (%rdi), %zmm0{%k1}; vmovups %zmm0, (%rdi){%k1}");
FUNCTION(compress, MASK(0x8420) "vpcompressd %zmm0, 8(%rdi){%k1}");
FUNCTION(expand, MASK(0xa0) "vpexpandq 8(%rdi), %zmm0{%k1}");
FUNCTION(broadcast, "vbroadcastss 4(%rdi), %zmm0; vpaddq 16(%rdi){1to8}, %zmm0, %zmm0");
FUNCTION(wide_gather,
         MASK(0x800f) "vmovups indexes(%rip), %zmm20; vpgatherdd 4(%rdi,%zmm20,4), %zmm0{%k1}");
FUNCTION(scatter,
         MASK(0x23) "vmovups wide_indexes(%rip), %zmm1; vpscatterqq %zmm0, (%rdi,%zmm1,8){%k1}");

FUNCTION(gather,
         "vmovups indexes(%rip), %ymm1; vmovups signs(%rip), %ymm2; vpgatherdd %ymm2, "
         "(%rdi,%ymm1,4), %ymm0");
FUNCTION(gather_doubles,
         "vmovups indexes(%rip), %xmm9; vpcmpeqd %ymm2, %ymm2, %ymm2; vgatherdpd %ymm2, "
         "(%rdi,%xmm9,8), %ymm0");
FUNCTION(moves_by_sign,
         "vmovups signs(%rip), %ymm1; vmaskmovps (%rdi), %ymm1, %ymm0; vpmaskmovq %ymm0, %ymm1, "
         "64(%rdi)");

FUNCTION(copy_up, "lea 100(%rdi), %rsi; mov $50, %ecx; rep movsb");
FUNCTION(copy_down, "lea 100(%rdi), %rsi; mov $5, %ecx; std; rep movsq; cld");
FUNCTION(fill_up, "mov $1000, %ecx; rep stosl");
FUNCTION(fill_down, "mov $7, %ecx; std; rep stosw; cld");
FUNCTION(compare_up, "movb $1, 103(%rdi); lea 100(%rdi), %rsi; mov $50, %ecx; repe cmpsb");
FUNCTION(compare_down, "lea 100(%rdi), %rsi; mov $3, %ecx; std; repe cmpsl; cld");
FUNCTION(scan_up, "mov $1, %eax; mov %al, 6(%rdi); mov $-1, %rcx; repne scasb");
FUNCTION(scan_down, "mov $1, %eax; mov %ax, -4(%rdi); mov $50, %ecx; std; repne scasw; cld");
FUNCTION(no_steps, "mov %rdi, %rsi; xor %ecx, %ecx; rep movsb; rep stosq; repe cmpsb; repne scasb");
FUNCTION(single_steps, "lea 100(%rdi), %rsi; movsl; lodsw; stosb");
FUNCTION(translate, "xchg %rdi, %rbx; mov $0x77c8, %eax; xlat; mov %rdi, %rbx");
FUNCTION(frame, "mov %rsp, %rdx; mov %rdi, %rsp; enter $32, $0; leave; mov %rdx, %rsp");
FUNCTION(nested_frame,
         "mov %rsp, %rdx; mov %rbp, %rcx; mov %rdi, %rsp; lea 64(%rdi), %rbp; enter $0, $2; mov "
         "%rcx, %rbp; mov %rdx, %rsp");
FUNCTION(pop_to_memory, "push 8(%rdi); pop 16(%rdi)");
FUNCTION(pop_to_the_stack, "mov %rsp, %rdx; mov %rdi, %rsp; pop 16(%rsp); mov %rdx, %rsp");
FUNCTION(far_bits, "mov $1024, %eax; bt %rax, (%rdi); mov $-64, %rax; bts %eax, (%rdi)");
FUNCTION(thread_local_operands, "sub %fs:0, %rdi; mov %fs:8(%rdi), %eax; incq %fs:16(%rdi)");
FUNCTION(
    x87,
    "flds (%rdi); faddl 8(%rdi); fstpt 16(%rdi); fldt 16(%rdi); fistps 32(%rdi); fnstcw 34(%rdi)");

int main(int argc, char** argv) {
  for (int i = 1; i < argc && i < kBuffers; i++) {
    void (*function)(char*) = (void (*)(char*))dlsym(RTLD_DEFAULT, argv[i]);
    if (function == NULL) return 2;
    function(buffers[i] + 2048);
    printf("%p\n", buffers[i] + 2048);
  }
  return 0;
}
