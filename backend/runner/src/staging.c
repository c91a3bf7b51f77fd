/* Gives a plan's resources their first content and layout, through one small staging buffer. */
#include "runner.h"

#define STAGING_SIZE (8u << 20)

typedef struct {
  Plan *plan;
  Plan owner; /* holds the staging buffer alone, so that it is freed apart from the plan */
  Resource buffer;
  Recording recording;
  uint64_t used;
  int weights;
} Staging;

/* A plain barrier ends each batch. Using an empty dispatch for it loses uploads on some drivers. */
static bool send_batch(Staging *staging) {
  VkCommandBuffer commands = staging->recording.buffers[0];
  barrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
          VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
          VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_UNIFORM_READ_BIT);
  VK(EndCommandBuffer, commands);
  TRY(flush(&staging->owner, UPLOAD));
  TRY(submit_and_wait(staging->plan, &staging->recording));
  destroy_recording(staging->plan, &staging->recording);
  staging->used = 0;
  report_progress();
  return true;
}

static bool read_weights(Staging *staging, uint8_t *target, uint64_t size, uint64_t offset) {
  const char *path = staging->plan->weights;
  if (staging->weights < 0) staging->weights = open(path, O_RDONLY);
  REQUIRE(staging->weights >= 0, "cannot open the weights file %s: %s", path, strerror(errno));
  for (uint64_t done = 0; done < size;) {
    long got = pread(staging->weights, target + done, size - done, offset + done);
    REQUIRE(got > 0, "cannot read the weights file %s: %s. Delete it and run again", path,
            got ? strerror(errno) : "it is too short");
    done += got;
  }
  return true;
}

static uint64_t content_size(const Resource *resource) {
  return resource->content == FILE_CONTENT ? resource->size : resource->bytes.size;
}

static bool fill_buffer(Staging *staging, const Resource *resource) {
  for (uint64_t done = 0; done < content_size(resource);) {
    if (staging->used >= staging->buffer.size || (staging->used && staging->plan->single_uploads))
      TRY(send_batch(staging) && begin_recording(staging->plan, &staging->recording, 1));
    uint64_t size = MIN(content_size(resource) - done, staging->buffer.size - staging->used);
    uint8_t *target = mapped(&staging->buffer) + staging->used;
    if (resource->content == INLINE_CONTENT) memcpy(target, resource->bytes.data + done, size);
    else TRY(read_weights(staging, target, size, resource->file_offset + done));
    vk.CmdCopyBuffer(staging->recording.buffers[0], staging->buffer.buffer, resource->buffer, 1,
                     &(VkBufferCopy){staging->used, done, size});
    staging->used += (size + 15) & ~15ull;
    done += size;
  }
  return true;
}

static void set_general_layout(VkCommandBuffer commands, const Resource *resource) {
  VkImageMemoryBarrier change = {
      TYPE(IMAGE_MEMORY_BARRIER), .dstAccessMask = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT,
      .oldLayout = VK_IMAGE_LAYOUT_UNDEFINED, .newLayout = VK_IMAGE_LAYOUT_GENERAL,
      .srcQueueFamilyIndex = ANY_QUEUE, .dstQueueFamilyIndex = ANY_QUEUE, .image = resource->image,
      .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
  vk.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                        VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 0, NULL, 0, NULL, 1, &change);
}

static bool fill_through(Staging *staging) {
  Plan *plan = staging->plan;
  TRY(create_resources(&staging->owner) && begin_recording(plan, &staging->recording, 1));
  for (uint32_t i = 0; i < plan->resource_count; i++) {
    const Resource *resource = &plan->resources[i];
    if (is_image(resource)) set_general_layout(staging->recording.buffers[0], resource);
    else TRY(fill_buffer(staging, resource));
  }
  return send_batch(staging);
}

bool fill_resources(Plan *plan) {
  uint64_t total = 16;
  for (uint32_t i = 0; i < plan->resource_count; i++)
    total += (content_size(&plan->resources[i]) + 15) & ~15ull;
  Staging staging = {
      .plan = plan, .weights = -1,
      .owner = {.device = plan->device, .resources = &staging.buffer, .resource_count = 1},
      .buffer = {.placement = UPLOAD, .size = MIN(total, STAGING_SIZE),
                 .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT}};
  bool filled = fill_through(&staging);
  destroy_recording(plan, &staging.recording);
  destroy_resources(&staging.owner);
  if (staging.weights >= 0) close(staging.weights);
  return filled;
}
