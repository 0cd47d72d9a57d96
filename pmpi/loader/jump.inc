// clang-format off
// Defines `name` as a jump through table[index], leaving every argument as it is. Handles differ
// in size between MPIs, so an entry point cannot know its own prototype. The slot's address stays
// in a scratch register. While the int `flag` is not zero, it goes to `detour` instead.
.macro JUMP name, table, index, flag, detour
  .globl \name
  .type \name, %function
  .p2align 4
\name:
  .cfi_startproc
#if defined(__x86_64__)
  leaq \table + 8 * \index(%rip), %r11
  .ifnb \flag
  cmpl $0, \flag(%rip)
  jne \detour
  .endif
  jmp *(%r11)
#elif defined(__aarch64__)
  adrp x16, \table + 8 * \index
  add x16, x16, :lo12:\table + 8 * \index
  .ifnb \flag
  adrp x17, \flag
  ldr w17, [x17, :lo12:\flag]
  cbnz w17, \detour
  .endif
  ldr x17, [x16]
  br x17
#else
#error "Sluice has entry points for x86-64 and AArch64 only"
#endif
  .cfi_endproc
  .size \name, . - \name
.endm

// Calls `function`, then repeats the jump through the slot in the scratch register. No intercepted
// call has a floating-point argument, so only integer registers are kept.
.macro CALL_THEN_JUMP function
#if defined(__x86_64__)
  .irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r11, r11
  pushq %\register
  .endr
  call \function
  .irp register, r11, r11, rax, r9, r8, rcx, rdx, rsi, rdi
  popq %\register
  .endr
  jmp *(%r11)
#else
  stp x16, x30, [sp, -80]!
  stp x0, x1, [sp, 16]
  stp x2, x3, [sp, 32]
  stp x4, x5, [sp, 48]
  stp x6, x7, [sp, 64]
  bl \function
  ldp x0, x1, [sp, 16]
  ldp x2, x3, [sp, 32]
  ldp x4, x5, [sp, 48]
  ldp x6, x7, [sp, 64]
  ldp x16, x30, [sp], 80
  ldr x17, [x16]
  br x17
#endif
.endm

.section .note.GNU-stack, "", %progbits
.text
.set call_index, 0
