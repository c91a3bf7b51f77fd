/* The virtual phone's libc.so. lavapipe needs glibc, so the Android runner gets glibc too, and
   this file adds the names that only bionic has. */
#include <errno.h>
#include <stdlib.h>

typedef int Main(int argc, char **argv, char **envp);

/* The kernel's start-up block: argc, then argv and envp, each ending in NULL. */
typedef struct {
  long argc;
  char *argv[];
} StartBlock;

_Noreturn void __libc_init(StartBlock *start, void *unused, Main *program) {
  (void)unused;
  exit(program((int)start->argc, start->argv, &start->argv[start->argc + 1]));
}

int *__errno(void) { return &errno; }
