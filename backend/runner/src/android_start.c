/* What the NDK's crtbegin would supply: the entry point, and the note that names the API level. */
int main(int, char **, char **);
_Noreturn void __libc_init(void *stack, void (*on_exit)(void), int (*entry)(int, char **, char **),
                           const void *constructors);

/* The dynamic linker has run the constructors already, and there are no destructors. */
static const void *const no_constructors[8];

__attribute__((used)) static void enter_libc(void *stack) {
  __libc_init(stack, 0, main, no_constructors);
}

__asm__(".text\n"
        ".globl _start\n"
        ".type _start, %function\n"
        "_start:\n"
#ifdef __aarch64__
        "  hint #36\n" /* bti j */
        "  mov x29, #0\n"
        "  mov x30, #0\n"
        "  mov x0, sp\n"
        "  b enter_libc\n"
#else
        "  xor %ebp, %ebp\n"
        "  mov %rsp, %rdi\n"
        "  and $-16, %rsp\n"
        "  call enter_libc\n"
#endif
        ".pushsection .note.android.ident, \"a\", %note\n"
        ".balign 4\n"
        ".long 8, 4, 1\n" /* name size, value size, note type */
        ".asciz \"Android\"\n"
        ".long 28\n"
        ".popsection\n");
