/* The C library. Android builds have no NDK headers, so they declare the little of 64-bit bionic
 * that they call. build.py makes its link stubs from these prototypes: keep one to a line.
 * Thread-local variables must not be used: they do not work in a binary linked this way. */
#pragma once
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __ANDROID__
struct timespec { long tv_sec, tv_nsec; };
struct pollfd { int fd; short events, revents; };
typedef long pthread_t;
typedef struct { long opaque[16]; } pthread_attr_t;

int *__errno(void);
_Noreturn void _exit(int);
void *calloc(size_t, size_t);
int clock_gettime(int, struct timespec *);
int close(int);
char *dlerror(void);
void *dlopen(const char *, int);
void *dlsym(void *, const char *);
int dup(int);
int dup2(int, int);
int fflush(void *);
void free(void *);
int get_nprocs(void);
char *getenv(const char *);
int memcmp(const void *, const void *, size_t);
void *memcpy(void *, const void *, size_t);
void *memset(void *, int, size_t);
int open(const char *, int, ...);
int poll(struct pollfd *, unsigned long, int);
long pread(int, void *, size_t, long);
int pthread_attr_init(pthread_attr_t *);
int pthread_attr_setstacksize(pthread_attr_t *, size_t);
int pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
int pthread_join(pthread_t, void **);
long read(int, void *, size_t);
void *signal(int, void (*)(int));
int snprintf(char *, size_t, const char *, ...);
char *strcasestr(const char *, const char *);
int strcmp(const char *, const char *);
char *strerror(int);
size_t strlen(const char *);
int vsnprintf(char *, size_t, const char *, va_list);
long write(int, const void *, size_t);

#define errno (*__errno())
#define CLOCK_MONOTONIC 1
#define EINTR 4
#define O_RDONLY 0
#define POLLRDHUP 0x2000
#define RTLD_NOW 2
#define SIGHUP 1
#define SIG_DFL 0
#define VULKAN_LIBRARY "libvulkan.so"
#define LOADER_REMEDY "The phone needs Android 9 or later, with Vulkan 1.1."
#define DRIVER_REMEDY LOADER_REMEDY

#else
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#define VULKAN_LIBRARY "libvulkan.so.1"
#define LOADER_REMEDY "Install it: sudo apt-get install libvulkan1 mesa-vulkan-drivers"
#define DRIVER_REMEDY \
  "Install your GPU's driver, or Mesa's, which also run on a CPU: " \
  "sudo apt-get install mesa-vulkan-drivers"
#endif
