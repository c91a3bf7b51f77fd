/* Pipelines, their layouts, and a descriptor set for each dispatch. No pipeline cache is kept:
 * some phone drivers corrupt them. */
#include "runner.h"

#define HELPER_THREADS 3
#define HELPER_STACK (8u << 20) /* compilers recurse, and bionic's default is 1 MiB */

typedef struct { Plan *plan; uint32_t next; } Work;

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
static VkResult compile(VkDevice device, Pipeline *pipeline) {
  uint32_t count = pipeline->constants.size / 4;
  VkSpecializationMapEntry *entries = calloc(count + 1, sizeof *entries);
  if (!entries) return VK_ERROR_OUT_OF_HOST_MEMORY;
  for (uint32_t i = 0; i < count; i++) entries[i] = (VkSpecializationMapEntry){i, 4 * i, 4};
  VkSpecializationInfo constants = {count, entries, pipeline->constants.size, pipeline->constants.data};
  VkShaderModuleCreateInfo code = {
      TYPE(SHADER_MODULE_CREATE_INFO), .codeSize = pipeline->spirv.size,
      .pCode = (const uint32_t *)pipeline->spirv.data};
  VkComputePipelineCreateInfo info = {
      TYPE(COMPUTE_PIPELINE_CREATE_INFO), .layout = pipeline->layout,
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
  pipeline->result = compile(work->plan->device->handle, pipeline);
  return true;
}

static void *help_compile(void *work) {
  while (compile_next(work)) {}
  return NULL;
}

bool create_pipelines(Plan *plan) {
  for (uint32_t i = 0; i < plan->pipeline_count; i++)
    TRY(create_layouts(plan->device->handle, &plan->pipelines[i]));

  Work work = {plan, 0};
  pthread_t helpers[HELPER_THREADS];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, HELPER_STACK);
  int started = 0;
  while (started < HELPER_THREADS && !pthread_create(&helpers[started], &attributes, help_compile, &work))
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
