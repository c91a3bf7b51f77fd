/* The entry points that the Vulkan loader calls, and the settings. */
#include "strict.h"
#include <dlfcn.h>

struct Real real;
static void *lavapipe;
static char settings[8192]; /* key=value lines, each turned into a string */

const char *setting(const char *key) {
  size_t length = strlen(key);
  for (const char *line = settings; *line; line += strlen(line) + 1)
    if (!strncmp(line, key, length) && line[length] == '=') return line + length + 1;
  return NULL;
}

double number(const char *key, double otherwise) {
  return setting(key) ? strtod(setting(key), NULL) : otherwise;
}

bool setting_is(const char *key, const char *value) {
  return setting(key) && !strcmp(setting(key), value);
}

static struct Note { const void *handle; uintptr_t value; struct Note *next; } *notes;

void remember(const void *handle, uintptr_t value) {
  struct Note *note = malloc(sizeof *note);
  *note = (struct Note){handle, value, notes};
  /* Pipelines are made on several threads. */
  while (!__atomic_compare_exchange_n(&notes, &note->next, note, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {}
}

uintptr_t recall(const void *handle) {
  for (struct Note *note = notes; note; note = note->next)
    if (note->handle == handle) return note->value;
  return 0;
}

/* The settings lie beside this library, so that a folder is all a virtual phone needs. */
__attribute__((constructor)) static void start(void) {
  Dl_info self;
  dladdr(start, &self);
  char path[4096];
  snprintf(path, sizeof path, "%s.settings", self.dli_fname);
  FILE *file = fopen(path, "r");
  size_t size = file ? fread(settings, 1, sizeof settings - 2, file) : 0;
  if (file) fclose(file);
  for (size_t i = 0; i < size; i++)
    if (settings[i] == '\n') settings[i] = 0;
  lavapipe = size ? dlopen(setting("lavapipe"), RTLD_NOW) : NULL;
  if (!lavapipe) {
    COMPLAIN("cannot read %s, or load the lavapipe that it names", path);
    abort();
  }
}

static PFN_vkVoidFunction hook(const char *name, PFN_vkVoidFunction found) {
#define HOOK(function) \
  if (found && (!strcmp(name, "vk" #function) || !strcmp(name, "vk" #function "KHR"))) { \
    real.function = (PFN_vk##function)found; \
    return (PFN_vkVoidFunction)strict_##function; \
  }
  HOOKS(HOOK)
  return found ? found : statistics_function(name);
}

PFN_vkVoidFunction strict_GetDeviceProcAddr(VkDevice device, const char *name) {
  return hook(name, real.GetDeviceProcAddr(device, name));
}

#pragma GCC visibility push(default)

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name) {
  PFN_vkGetInstanceProcAddr find = dlsym(lavapipe, __func__);
  return hook(name, find(instance, name));
}

VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
  VkResult (*negotiate)(uint32_t *) = dlsym(lavapipe, __func__);
  if (*version > 5) *version = 5; /* later ones find entry points in other ways */
  return negotiate(version);
}
