/* Pipelines, their layouts, and a descriptor set for each dispatch. No pipeline cache is kept:
 * some phone drivers corrupt them. */
#include "runner.h"

#define MOST_HELPERS 15
#define MOST_STATISTICS 64 /* of one pipeline */
#define HELPER_STACK (8u << 20) /* compilers recurse, and bionic's default is 1 MiB */

typedef struct { Plan *plan; VkPipelineCreateFlags flags; uint32_t next; } Work;

static bool create_layouts(VkDevice device, Pipeline *pipeline) {
  VkDescriptorSetLayoutBinding bindings[MAX_BINDINGS];
  for (uint32_t i = 0; i < pipeline->descriptor_count; i++)
    bindings[i] = (VkDescriptorSetLayoutBinding){
        i, pipeline->descriptors[i], 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
  VkDescriptorSetLayoutCreateInfo set = {
      TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), .bindingCount = pipeline->descriptor_count,
      .pBindings = bindings};
  VK(CreateDescriptorSetLayout, device, &set, NULL, &pipeline->set_layout);
  VkPipelineLayoutCreateInfo layout = {
      TYPE(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = 1, .pSetLayouts = &pipeline->set_layout,
      .pushConstantRangeCount = pipeline->push_size > 0,
      .pPushConstantRanges = &(VkPushConstantRange){VK_SHADER_STAGE_COMPUTE_BIT, 0, pipeline->push_size}};
  VK(CreatePipelineLayout, device, &layout, NULL, &pipeline->layout);
  return true;
}

/* Runs on several threads, so it leaves reporting to its caller. */
static VkResult compile(VkDevice device, Pipeline *pipeline, VkPipelineCreateFlags flags) {
  uint32_t count = pipeline->constants.size / 4;
  VkSpecializationMapEntry *entries = calloc(count + 1, sizeof *entries);
  if (!entries) return VK_ERROR_OUT_OF_HOST_MEMORY;
  for (uint32_t i = 0; i < count; i++) entries[i] = (VkSpecializationMapEntry){i, 4 * i, 4};
  VkSpecializationInfo constants = {count, entries, pipeline->constants.size, pipeline->constants.data};
  VkShaderModuleCreateInfo code = {
      TYPE(SHADER_MODULE_CREATE_INFO), .codeSize = pipeline->spirv.size,
      .pCode = (const uint32_t *)pipeline->spirv.data};
  VkComputePipelineCreateInfo info = {
      TYPE(COMPUTE_PIPELINE_CREATE_INFO), .flags = flags, .layout = pipeline->layout,
      .stage = {TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .pName = "main", .pSpecializationInfo = count ? &constants : NULL}};
  VkResult result = vk.CreateShaderModule(device, &code, NULL, &info.stage.module);
  if (result == VK_SUCCESS) {
    result = vk.CreateComputePipelines(device, NULL, 1, &info, NULL, &pipeline->handle);
    vk.DestroyShaderModule(device, info.stage.module, NULL);
  }
  free(entries);
  return result;
}

static bool compile_next(Work *work) {
  uint32_t index = __atomic_fetch_add(&work->next, 1, __ATOMIC_RELAXED);
  if (index >= work->plan->pipeline_count) return false;
  Pipeline *pipeline = &work->plan->pipelines[index];
  pipeline->result = compile(work->plan->device->handle, pipeline, work->flags);
  return true;
}

static void *help_compile(void *work) {
  while (compile_next(work)) {}
  return NULL;
}

static bool compile_all(Plan *plan, VkPipelineCreateFlags flags) {
  Work work = {plan, flags, 0};
  pthread_t helpers[MOST_HELPERS];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, HELPER_STACK);
  int started = 0, wanted = MIN(get_nprocs() - 1, MOST_HELPERS);
  while (started < wanted && !pthread_create(&helpers[started], &attributes, help_compile, &work))
    started++;
  while (compile_next(&work)) report_progress();
  while (started) pthread_join(helpers[--started], NULL);

  for (uint32_t i = 0; i < plan->pipeline_count; i++) {
    char call[64];
    snprintf(call, sizeof call, "compiling pipeline %u", i);
    TRY(succeeded(plan->pipelines[i].result, call));
  }
  return true;
}

bool create_pipelines(Plan *plan) {
  for (uint32_t i = 0; i < plan->pipeline_count; i++)
    TRY(create_layouts(plan->device->handle, &plan->pipelines[i]));
  return compile_all(plan, 0);
}

typedef struct { uint32_t pipeline, format; uint64_t value; char name[256]; } Statistic;

/* A compute pipeline's first executable is its kernel. */
static bool read_statistics(const Plan *plan, Statistic *all) {
  VkDevice device = plan->device->handle;
  PFN_vkGetPipelineExecutableStatisticsKHR get = (PFN_vkGetPipelineExecutableStatisticsKHR)
      vk.GetDeviceProcAddr(device, "vkGetPipelineExecutableStatisticsKHR");
  REQUIRE(get, "the driver lacks vkGetPipelineExecutableStatisticsKHR");
  Statistic *next = all;
  for (uint32_t i = 0; i < plan->pipeline_count; i++) {
    VkPipelineExecutableInfoKHR info = {TYPE(PIPELINE_EXECUTABLE_INFO_KHR), .pipeline = plan->pipelines[i].handle};
    VkPipelineExecutableStatisticKHR found[MOST_STATISTICS];
    uint32_t count = MOST_STATISTICS;
    for (uint32_t n = 0; n < count; n++)
      found[n] = (VkPipelineExecutableStatisticKHR){TYPE(PIPELINE_EXECUTABLE_STATISTIC_KHR)};
    REQUIRE(get(device, &info, &count, found) >= 0, "the driver has no statistics of pipeline %u", i);
    for (uint32_t n = 0; n < MIN(count, MOST_STATISTICS); n++, next++) {
      *next = (Statistic){.pipeline = i, .format = found[n].format, .value = found[n].value.u64};
      memcpy(next->name, found[n].name, sizeof next->name);
    }
  }
  reply(&(Bytes){(uint8_t *)all, (next - all) * sizeof *all}, 1);
  return true;
}

/* From twins of the pipelines: capturing may turn a driver's cache off, which would spoil load times. */
bool reply_with_statistics(const Plan *plan) {
  REQUIRE(gpu.statistics, "the driver gives no statistics of pipelines");
  Plan twin = *plan;
  ALLOCATE(twin.pipelines, plan->pipeline_count);
  for (uint32_t i = 0; i < plan->pipeline_count; i++) {
    twin.pipelines[i] = plan->pipelines[i];
    twin.pipelines[i].handle = NULL;
  }
  Statistic *all = calloc(plan->pipeline_count, MOST_STATISTICS * sizeof *all);
  bool good = (all || fail("out of CPU memory")) &&
              compile_all(&twin, VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR) && read_statistics(&twin, all);
  for (uint32_t i = 0; i < plan->pipeline_count; i++)
    vk.DestroyPipeline(plan->device->handle, twin.pipelines[i].handle, NULL);
  free(twin.pipelines);
  free(all);
  return good;
}

static bool create_descriptor_set(Plan *plan, Dispatch *dispatch) {
  const Pipeline *pipeline = dispatch->pipeline;
  VkDescriptorSetAllocateInfo info = {
      TYPE(DESCRIPTOR_SET_ALLOCATE_INFO), .descriptorPool = plan->descriptor_pool,
      .descriptorSetCount = 1, .pSetLayouts = &pipeline->set_layout};
  VK(AllocateDescriptorSets, plan->device->handle, &info, &dispatch->set);
  for (uint32_t i = 0; i < pipeline->descriptor_count; i++) {
    const Binding *binding = &dispatch->bindings[i];
    VkDescriptorBufferInfo buffer = {binding->resource->buffer, binding->offset, binding->size};
    VkDescriptorImageInfo image = {plan->device->sampler, binding->resource->view, VK_IMAGE_LAYOUT_GENERAL};
    VkWriteDescriptorSet write = {
        TYPE(WRITE_DESCRIPTOR_SET), .dstSet = dispatch->set, .dstBinding = i, .descriptorCount = 1,
        .descriptorType = pipeline->descriptors[i]};
    if (is_image(binding->resource)) write.pImageInfo = &image;
    else write.pBufferInfo = &buffer;
    vk.UpdateDescriptorSets(plan->device->handle, 1, &write, 0, NULL);
  }
  return true;
}

bool create_descriptor_sets(Plan *plan) {
  /* Counts start at 1 because a pool size may not be 0. */
  VkDescriptorPoolSize sizes[] = {
      {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1}, {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1},
      {VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, 1}, {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, 1}};
  for (uint32_t i = 0; i < plan->dispatch_count; i++) {
    const Pipeline *pipeline = plan->dispatches[i].pipeline;
    for (uint32_t binding = 0; binding < pipeline->descriptor_count; binding++)
      for (size_t size = 0; size < COUNT(sizes); size++)
        sizes[size].descriptorCount += sizes[size].type == pipeline->descriptors[binding];
  }
  VkDescriptorPoolCreateInfo info = {
      TYPE(DESCRIPTOR_POOL_CREATE_INFO), .maxSets = plan->dispatch_count,
      .poolSizeCount = COUNT(sizes), .pPoolSizes = sizes};
  VK(CreateDescriptorPool, plan->device->handle, &info, NULL, &plan->descriptor_pool);
  for (uint32_t i = 0; i < plan->dispatch_count; i++)
    TRY(create_descriptor_set(plan, &plan->dispatches[i]));
  return true;
}

void destroy_pipelines(Plan *plan) {
  VkDevice device = plan->device->handle;
  vk.DestroyDescriptorPool(device, plan->descriptor_pool, NULL);
  for (uint32_t i = 0; i < plan->pipeline_count; i++) {
    vk.DestroyPipeline(device, plan->pipelines[i].handle, NULL);
    vk.DestroyPipelineLayout(device, plan->pipelines[i].layout, NULL);
    vk.DestroyDescriptorSetLayout(device, plan->pipelines[i].set_layout, NULL);
  }
}
