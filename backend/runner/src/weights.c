/* Buffers filled from a weights file. Plans that name the same part of one file share its buffer,
 * so the shapes of a sweep upload their weights once. A file's name stands for its content. */
#include "runner.h"

#define EACH_RESOURCE(name) \
  for (Resource *name = plan->resources; name < plan->resources + plan->resource_count; name++)

struct Weights {
  Weights *next;
  uint32_t users;
  Plan owner; /* holds the buffer alone, so that it can outlive the plan that first asked for it */
  Resource buffer;
  double upload_ms;
};

static Weights *resident;

static bool suits(const Weights *weights, const Plan *plan, const Resource *wanted) {
  return weights->owner.device == plan->device && !strcmp(weights->owner.weights, plan->weights) &&
         weights->owner.single_uploads == plan->single_uploads && weights->buffer.usage == wanted->usage &&
         weights->buffer.file_offset == wanted->file_offset && weights->buffer.size == wanted->size;
}

static bool create_weights(const Plan *plan, Resource *wanted) {
  size_t path_size = strlen(plan->weights) + 1;
  Weights *weights = calloc(1, sizeof *weights + path_size);
  REQUIRE(weights, "out of CPU memory");
  *weights = (Weights){
      .next = resident, .users = 1, .buffer = *wanted,
      .owner = {.device = plan->device, .single_uploads = plan->single_uploads,
                .weights = memcpy(weights + 1, plan->weights, path_size),
                .resources = &weights->buffer, .resource_count = 1}};
  resident = wanted->shared = weights; /* from here on, unloading the plan frees it */
  return create_resources(&weights->owner);
}

/* A new buffer is left for fill_resources. One that is already there needs no content. */
bool share_weights(Plan *plan) {
  EACH_RESOURCE(wanted) {
    if (wanted->content != FILE_CONTENT) continue;
    Weights *found = resident;
    while (found && !suits(found, plan, wanted)) found = found->next;
    if (found) {
      found->users++;
      wanted->shared = found;
      wanted->content = NO_CONTENT;
    } else {
      TRY(create_weights(plan, wanted));
    }
    wanted->buffer = wanted->shared->buffer.buffer;
  }
  return true;
}

/* Each plan is charged in full, or its figures would depend on what was loaded before it. */
void charge_weights(const Plan *plan, double fill_ms, double *load_ms, uint64_t *memory_bytes) {
  EACH_RESOURCE(resource) {
    if (!resource->shared) continue;
    *memory_bytes += resource->shared->owner.blocks[0].size;
    *load_ms += resource->shared->upload_ms;
    if (resource->content == NO_CONTENT) continue;
    resource->shared->upload_ms = fill_ms; /* all of it, on the first buffer that was filled */
    fill_ms = 0;
  }
}

void release_weights(Plan *plan) {
  EACH_RESOURCE(resource) {
    Weights *weights = resource->shared, **link = &resident;
    if (!weights || --weights->users) continue;
    while (*link != weights) link = &(*link)->next;
    *link = weights->next;
    destroy_resources(&weights->owner);
    free(weights);
  }
}
