/* Command buffers: recorded once, submitted many times. */
#include "runner.h"

#define COMPUTE VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
#define LONGEST_WATCH_MS 10
#define SHADER_ACCESS (VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT)

/* Always a global barrier: some drivers drop ones that name a single resource. */
void barrier(VkCommandBuffer commands, VkPipelineStageFlags from, VkAccessFlags written,
             VkPipelineStageFlags to, VkAccessFlags accessed) {
  VkMemoryBarrier memory = {TYPE(MEMORY_BARRIER), .srcAccessMask = written, .dstAccessMask = accessed};
  vk.CmdPipelineBarrier(commands, from, to, 0, 1, &memory, 0, NULL, 0, NULL);
}

bool begin_recording(Plan *plan, Recording *recording, uint32_t buffer_count) {
  VkDevice device = plan->device->handle;
  VkCommandPoolCreateInfo pool = {TYPE(COMMAND_POOL_CREATE_INFO), .queueFamilyIndex = gpu.queue_family};
  VK(CreateCommandPool, device, &pool, NULL, &recording->pool);
  ALLOCATE(recording->buffers, buffer_count);
  VkCommandBufferAllocateInfo buffers = {
      TYPE(COMMAND_BUFFER_ALLOCATE_INFO), .commandPool = recording->pool,
      .commandBufferCount = recording->count = buffer_count};
  VK(AllocateCommandBuffers, device, &buffers, recording->buffers);
  VkCommandBufferBeginInfo begin = {TYPE(COMMAND_BUFFER_BEGIN_INFO)};
  for (uint32_t i = 0; i < buffer_count; i++) VK(BeginCommandBuffer, recording->buffers[i], &begin);
  return true;
}

void destroy_recording(Plan *plan, Recording *recording) {
  vk.DestroyCommandPool(plan->device->handle, recording->pool, NULL);
  vk.DestroyQueryPool(plan->device->handle, recording->queries, NULL);
  free(recording->buffers);
  *recording = (Recording){0};
}

static void stamp(VkCommandBuffer commands, const Recording *recording, uint32_t query) {
  if (recording->queries)
    vk.CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, recording->queries, query);
}

static void record_dispatch(VkCommandBuffer commands, const Dispatch *dispatch) {
  const Pipeline *pipeline = dispatch->pipeline;
  vk.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->handle);
  vk.CmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->layout, 0, 1,
                           &dispatch->set, 0, NULL);
  if (pipeline->push_size)
    vk.CmdPushConstants(commands, pipeline->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                        pipeline->push_size, dispatch->push.data);
  vk.CmdDispatch(commands, dispatch->groups[0], dispatch->groups[1], dispatch->groups[2]);
}

/* A pair of timestamps goes around everything, or with `time_each` around each dispatch. */
bool record_dispatches(Plan *plan, Recording *recording, bool time_each) {
  uint32_t submits = 1, last = plan->dispatch_count - 1;
  for (uint32_t i = 1; i <= last; i++) submits += plan->dispatches[i].new_submit;
  TRY(begin_recording(plan, recording, submits));
  VkCommandBuffer *commands = recording->buffers;
  if (gpu.timestamp_bits) {
    VkQueryPoolCreateInfo info = {
        TYPE(QUERY_POOL_CREATE_INFO), .queryType = VK_QUERY_TYPE_TIMESTAMP,
        .queryCount = time_each ? 2 * plan->dispatch_count : 2};
    VK(CreateQueryPool, plan->device->handle, &info, NULL, &recording->queries);
    vk.CmdResetQueryPool(*commands, recording->queries, 0, info.queryCount);
  }
  for (uint32_t i = 0; i <= last; i++) {
    const Dispatch *dispatch = &plan->dispatches[i];
    if (i && dispatch->new_submit) commands++;
    /* The first one orders this inference after the one before it. */
    if (i == 0 || dispatch->barrier || time_each)
      barrier(*commands, COMPUTE, SHADER_ACCESS, COMPUTE, SHADER_ACCESS | VK_ACCESS_UNIFORM_READ_BIT);
    if (time_each || i == 0) stamp(*commands, recording, 2 * i);
    record_dispatch(*commands, dispatch);
    if (time_each || i == last) stamp(*commands, recording, time_each ? 2 * i + 1 : 1);
  }
  barrier(*commands, COMPUTE, VK_ACCESS_SHADER_WRITE_BIT, VK_PIPELINE_STAGE_HOST_BIT,
          VK_ACCESS_HOST_READ_BIT);
  for (uint32_t i = 0; i < submits; i++) VK(EndCommandBuffer, recording->buffers[i]);
  return true;
}

/* Waking a sleeping thread takes a tenth of a millisecond or more. Never for a phone, where a busy
 * core would take its power from the GPU. */
static void watch_fence(const Device *device) {
  double end = now_ms() + LONGEST_WATCH_MS;
  while (vk.GetFenceStatus(device->handle, device->fence) == VK_NOT_READY && now_ms() < end) {}
}

bool submit_and_wait(Plan *plan, const Recording *recording) {
  Device *device = plan->device;
  for (uint32_t i = 0; i < recording->count; i++) {
    VkSubmitInfo submit = {
        TYPE(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = &recording->buffers[i]};
    VkFence fence = i == recording->count - 1 ? device->fence : NULL;
    /* After a failure, earlier submits may still be running with no fence to wait on. */
    if (!succeeded(vk.QueueSubmit(device->queue, 1, &submit, fence), "vkQueueSubmit"))
      give_up(REPLY_LOST);
  }
  if (gpu.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) watch_fence(device);
  VkResult result = vk.WaitForFences(device->handle, 1, &device->fence, true, plan->patience_ns);
  if (!succeeded(result, "vkWaitForFences")) give_up(result == VK_TIMEOUT ? REPLY_HUNG : REPLY_LOST);
  VK(ResetFences, device->handle, 1, &device->fence);
  return true;
}
