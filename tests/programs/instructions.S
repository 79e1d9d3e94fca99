// One function for each counting rule. Each runs once, and ends in a `ret`, which reads 8 bytes.
// %rdi points at 8 KiB of zeros, aligned to a line.
        .text
#define CASE(name) .globl name; .type name, @function; name: .pushsection .data.cases, "aw"; .quad name; .popsection

        .pushsection .data.cases, "aw"
cases:  .popsection

CASE(nothing)
        ret
CASE(each_size)
        movb (%rdi), %al;  movw (%rdi), %ax;  movl (%rdi), %eax;  movq (%rdi), %rax
        movaps (%rdi), %xmm0;  vmovaps (%rdi), %ymm0
        movb %al, (%rdi);  movw %ax, (%rdi);  movl %eax, (%rdi);  movq %rax, (%rdi)
        movaps %xmm0, (%rdi);  vmovaps %ymm0, (%rdi)
        fldt (%rdi);  fstpt (%rdi)
        ret
CASE(read_modify_write)
        addl $0, (%rdi)
        ret
CASE(unused_loads)
        .rept 4;  movl (%rdi), %eax;  .endr
        xorl %eax, %eax
        ret
CASE(folded_reads)
        andl $0, (%rdi);  orl $-1, 4(%rdi);  testl $0, (%rdi);  movl $0, 4(%rdi)
        ret
CASE(prefetches)
        prefetcht0 (%rdi);  prefetchnta 64(%rdi);  nopl (%rdi);  leaq (%rdi), %rax
        ret
CASE(line_crossing)
        movl 62(%rdi), %eax
        ret
CASE(atomics)
        xorl %eax, %eax
        lock addl $0, (%rdi);  lock xaddl %eax, (%rdi);  xchgl %eax, (%rdi);  lock cmpxchgl %eax, (%rdi)
        ret
CASE(register_bit_tests)
        btq %rax, %rdx;  btsq %rax, %rdx;  btrl %eax, %edx;  btcl %eax, %edx
        ret
CASE(split_vectors)
        vfmadd231pd (%rdi), %ymm1, %ymm0;  vfmadd231ps (%rdi), %xmm1, %xmm0
        cvtps2pd (%rdi), %xmm0;  vmovddup (%rdi), %ymm0
        ret
CASE(gather)
        vmovdqu three_of_eight(%rip), %ymm1;  vpxor %ymm2, %ymm2, %ymm2
        vpgatherdd %ymm1, (%rdi,%ymm2,4), %ymm0
        ret
CASE(masked_moves)
        vmovdqu three_of_eight(%rip), %ymm1
        vmaskmovps (%rdi), %ymm1, %ymm0;  vmaskmovps %ymm0, %ymm1, (%rdi)
        ret
CASE(many_masked_moves)
        vmovdqu three_of_eight(%rip), %ymm1
        .rept 100;  vmaskmovps %ymm0, %ymm1, (%rdi);  .endr
        ret
CASE(masked_bytes)
        movdqu three_of_eight(%rip), %xmm9;  pxor %xmm0, %xmm0
        maskmovdqu %xmm9, %xmm0
        movq three_of_eight(%rip), %mm3;  pxor %mm0, %mm0
        maskmovq %mm3, %mm0;  emms
        ret
CASE(repeated_move)
        leaq 4096(%rdi), %rsi;  movl $100, %ecx;  rep movsb
        ret
CASE(repeated_never)
        xorl %ecx, %ecx;  rep stosq
        ret
CASE(repeated_compare)
        movb $1, 7(%rdi);  leaq 1(%rdi), %rsi;  movl $100, %ecx;  repe cmpsb;  movb $0, (%rdi)
        ret
CASE(saved_state)
        movl $7, %eax;  xorl %edx, %edx
        xsave 1024(%rdi);  xrstor 1024(%rdi);  fxsave 2048(%rdi);  fxrstor 2048(%rdi)
        ret
CASE(stack_operations)
        pushq (%rdi);  popq (%rdi);  call 1f
1:      popq %rax
        ret
CASE(counted_loop)
        movl $1000, %ecx
1:      movl (%rdi), %eax;  decl %ecx;  jnz 1b
        ret

        .pushsection .data.cases, "aw"
        .quad 0
        .popsection

        .globl _start
        .type _start, @function
_start: leaq cases(%rip), %rbx
1:      leaq zeros(%rip), %rdi
        call *(%rbx)
        addq $8, %rbx;  cmpq $0, (%rbx);  jne 1b
        movl $60, %eax;  xorl %edi, %edi;  syscall

        .section .rodata
three_of_eight: .long -1, 0, 0, -1, 0, 0, -1, 0
        .bss
        .balign 64
zeros:  .zero 8192
        .section .note.GNU-stack, "", @progbits
