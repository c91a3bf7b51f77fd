/* Frames on stdin and stdout: a magic, a kind and a size, then that many bytes. */
#include "runner.h"

#define MAGIC 0x31424b56 /* "VKB1" */
#define PROGRESS_INTERVAL_MS 250

typedef struct { uint32_t magic, kind; uint64_t size; } Header;

static int requests, replies;
static char failure[2048];
static double last_frame_ms;

double now_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e3 + time.tv_nsec * 1e-6;
}

bool fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(failure, sizeof failure, format, arguments);
  va_end(arguments);
  return false;
}

/* The main thread may be stuck in the driver for good, so another one notices the client leave. */
static void *exit_with_client(void *unused) {
  (void)unused;
  struct pollfd client = {.fd = requests, .events = POLLRDHUP};
  while (poll(&client, 1, -1) <= 0) {}
  _exit(0);
}

void open_protocol(void) {
  /* Drivers and layers print to stdout, which from here on leads to stderr. */
  requests = dup(0);
  replies = dup(1);
  dup2(2, 1);
  signal(SIGHUP, SIG_DFL);
  pthread_t watcher;
  if (requests < 0 || replies < 0 || pthread_create(&watcher, NULL, exit_with_client, NULL))
    _exit(1);
}

static bool receive(void *data, size_t size) {
  for (size_t done = 0; done < size;) {
    long got = read(requests, (uint8_t *)data + done, size - done);
    if (got > 0) done += got;
    else if (got == 0 || errno != EINTR) return false;
  }
  return true;
}

static void transmit(const void *data, size_t size) {
  for (size_t done = 0; done < size;) {
    long sent = write(replies, (const uint8_t *)data + done, size - done);
    if (sent > 0) done += sent;
    else if (errno != EINTR) _exit(1);
  }
}

static void send_frame(uint32_t kind, const Bytes *parts, size_t count) {
  fflush(NULL); /* what a layer has printed must not be lost if we are killed next */
  Header header = {MAGIC, kind, 0};
  for (size_t i = 0; i < count; i++) header.size += parts[i].size;
  transmit(&header, sizeof header);
  for (size_t i = 0; i < count; i++) transmit(parts[i].data, parts[i].size);
  last_frame_ms = now_ms();
}

static void send_failure(uint32_t kind) {
  send_frame(kind, &(Bytes){(const uint8_t *)failure, strlen(failure)}, 1);
}

void reply(const Bytes *parts, size_t count) { send_frame(REPLY_DONE, parts, count); }

void refuse(void) { send_failure(REPLY_REFUSED); }

void report_progress(void) {
  if (now_ms() - last_frame_ms > PROGRESS_INTERVAL_MS) send_frame(REPLY_PROGRESS, NULL, 0);
}

/* No teardown: the GPU may still be using everything, and the driver may never return. */
void give_up(uint32_t kind) {
  send_failure(kind);
  _exit(1);
}

/* The caller owns the body. False when no request can follow. */
bool next_request(uint32_t *command, Bytes *body) {
  Header header;
  TRY(receive(&header, sizeof header));
  uint8_t *data = header.magic == MAGIC && header.size < 1ull << 32 ? calloc(header.size + 1, 1) : 0;
  if (!data) {
    fail("the request is damaged, or too large for this device's memory");
    refuse();
    return false;
  }
  if (!receive(data, header.size)) {
    free(data);
    return false;
  }
  *command = header.kind;
  *body = (Bytes){data, header.size};
  last_frame_ms = now_ms();
  return true;
}

static const uint8_t *take(Reader *reader, uint64_t size) {
  if (size > reader->rest.size) reader->overrun = true;
  if (reader->overrun) return NULL;
  reader->rest.data += size;
  reader->rest.size -= size;
  return reader->rest.data - size;
}

uint32_t read_u32(Reader *reader) {
  const uint8_t *word = take(reader, 4);
  return word ? *(const uint32_t *)word : 0;
}

uint64_t read_u64(Reader *reader) {
  uint64_t low = read_u32(reader);
  return low | (uint64_t)read_u32(reader) << 32;
}

/* A size, then the bytes, padded so that every field stays aligned to four. */
Bytes read_blob(Reader *reader) {
  uint64_t size = read_u32(reader);
  const uint8_t *data = take(reader, (size + 3) & ~3ull);
  return data ? (Bytes){data, size} : (Bytes){reader->rest.data, 0};
}
