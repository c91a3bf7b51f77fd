/* Runs a program that may not open AF_VSOCK sockets. Debian's adbd listens on one without asking
   for a key, and a network namespace does not always confine that family. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP_UNLESS(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

static struct sock_filter rules[] = {
    LOAD(nr),
    SKIP_UNLESS(SYS_socket, 3),
    LOAD(args[0]),
    SKIP_UNLESS(AF_VSOCK, 1),
    RETURN(SECCOMP_RET_ERRNO | EAFNOSUPPORT),
    RETURN(SECCOMP_RET_ALLOW),
};

int main(int argc, char **argv) {
  struct sock_fprog filter = {.len = sizeof rules / sizeof rules[0], .filter = rules};
  if (argc < 2) return 2;
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
    execv(argv[1], &argv[1]);
  perror(argv[0]);
  return 1;
}
