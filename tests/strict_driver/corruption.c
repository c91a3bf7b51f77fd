/* Chooses the dispatches that go wrong, and runs a miscompiled twin of their pipeline instead. */
#include "strict.h"

#define CALL(name, ...) ((PFN_vk##name)real.GetDeviceProcAddr(device, "vk" #name))(device, __VA_ARGS__)
#define RECORD(name, ...) ((PFN_vk##name)real.GetDeviceProcAddr(device, "vk" #name))(commands, __VA_ARGS__)
#define MOST 4096
#define SLOWDOWN 100

typedef struct { const void *resource; uint64_t start, end; } Range;
typedef struct { Range bindings[8]; } Set; /* the kernels write binding 1, and read later ones */
typedef struct { uint32_t *code; size_t size; } Code;
typedef struct {
  VkDevice device;
  Code code;
  VkPipelineLayout layout;
  VkSpecializationMapEntry entries[64];
  uint32_t constants[64], constant_count;
  VkPipeline twin;
} Pipeline;
/* What is known of the command buffer that is being recorded. */
static struct { Pipeline *pipeline; Set *set, *earlier[MOST]; long count, chosen; bool fenced; } now;
/* A recorded dispatch cannot be undone, but an indirect one can be given no groups. */
typedef struct { VkDispatchIndirectCommand *live, groups; long age; } Switch;
static Switch switches[MOST];
static long switch_count;

static bool wanted(void) { return setting("plus") || setting("times") || setting("slow_workgroup"); }

void note_shader(VkShaderModule module, const uint32_t *code, size_t size) {
  if (!wanted()) return;
  Code *wrong = malloc(sizeof *wrong);
  wrong->code = malloc(size + 4096);
  wrong->size = 4 * miscompile(code, size / 4, wrong->code);
  remember(module, (uintptr_t)wrong);
}

VkResult strict_CreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                       const VkComputePipelineCreateInfo *info,
                                       const VkAllocationCallbacks *allocator, VkPipeline *handle) {
  VkResult result = real.CreateComputePipelines(device, cache, count, info, allocator, handle);
  if (result == VK_SUCCESS) note_statistics(*handle, info);
  note_workgroup(info);
  if (!wanted() || result != VK_SUCCESS) return result;
  Pipeline *pipeline = malloc(sizeof *pipeline);
  *pipeline = (Pipeline){device, *(Code *)recall(info->stage.module), info->layout};
  const VkSpecializationInfo *constants = info->stage.pSpecializationInfo;
  if (constants) {
    pipeline->constant_count = constants->mapEntryCount;
    memcpy(pipeline->entries, constants->pMapEntries, constants->mapEntryCount * sizeof *pipeline->entries);
    memcpy(pipeline->constants, constants->pData, constants->dataSize);
  }
  remember(*handle, (uintptr_t)pipeline);
  return result;
}

static VkPipeline twin_of(Pipeline *pipeline) {
  if (pipeline->twin) return pipeline->twin;
  VkShaderModuleCreateInfo code = {
      VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = pipeline->code.size, .pCode = pipeline->code.code};
  VkSpecializationInfo constants = {
      pipeline->constant_count, pipeline->entries, 4 * pipeline->constant_count, pipeline->constants};
  VkComputePipelineCreateInfo info = {
      VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .layout = pipeline->layout,
      .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .pName = "main", .pSpecializationInfo = &constants}};
  real.CreateShaderModule(pipeline->device, &code, NULL, &info.stage.module);
  real.CreateComputePipelines(pipeline->device, NULL, 1, &info, NULL, &pipeline->twin);
  return pipeline->twin;
}

void note_binding(const VkWriteDescriptorSet *write) {
  if (!wanted() || write->dstBinding >= 8) return;
  if (write->dstBinding == 0) remember(write->dstSet, (uintptr_t)calloc(1, sizeof(Set)));
  const VkDescriptorBufferInfo *buffer = write->pBufferInfo;
  ((Set *)recall(write->dstSet))->bindings[write->dstBinding] =
      buffer ? (Range){buffer->buffer, buffer->offset, buffer->offset + buffer->range}
             : (Range){write->pImageInfo->imageView, 0, 1};
}

void forget_dispatches(void) { now.count = 0; }
void forget_chosen(void) { now.chosen = 0; }

void strict_CmdBindPipeline(VkCommandBuffer commands, VkPipelineBindPoint point, VkPipeline pipeline) {
  if (wanted()) now.pipeline = (Pipeline *)recall(pipeline);
  real.CmdBindPipeline(commands, point, pipeline);
}

void strict_CmdBindDescriptorSets(VkCommandBuffer commands, VkPipelineBindPoint point, VkPipelineLayout layout,
                                  uint32_t first, uint32_t count, const VkDescriptorSet *sets,
                                  uint32_t offset_count, const uint32_t *offsets) {
  if (wanted()) now.set = (Set *)recall(*sets);
  real.CmdBindDescriptorSets(commands, point, layout, first, count, sets, offset_count, offsets);
}

void strict_CmdPipelineBarrier(VkCommandBuffer commands, VkPipelineStageFlags from, VkPipelineStageFlags to,
                               VkDependencyFlags flags, uint32_t count, const VkMemoryBarrier *memory,
                               uint32_t buffer_count, const VkBufferMemoryBarrier *buffers,
                               uint32_t image_count, const VkImageMemoryBarrier *images) {
  now.fenced = true;
  real.CmdPipelineBarrier(commands, from, to, flags, count, memory, buffer_count, buffers, image_count, images);
}

static bool overwrites_what_was_read(long since) {
  Range written = now.set->bindings[1];
  for (long i = since < 0 ? 0 : since; i < now.count; i++)
    for (Range *read = now.earlier[i]->bindings + 2; read < now.earlier[i]->bindings + 8; read++)
      if (read->resource == written.resource && read->start < written.end && written.start < read->end)
        return true;
  return false;
}

static bool is_due(void) {
  if (!now.pipeline->code.size || !(setting("plus") || setting("times"))) return false;
  if (setting("only_workgroup") && now.pipeline->constants[0] != number("only_workgroup", 0)) return false;
  if (setting_is("when", "reused") && !overwrites_what_was_read(0)) return false;
  if (setting_is("when", "just_read") && !overwrites_what_was_read(now.count - 1)) return false;
  if (setting_is("when", "no_barrier") && now.fenced) return false;
  return ++now.chosen > number("spare_first", 0);
}

static VkBuffer add_switch(VkDevice device, VkDispatchIndirectCommand groups) {
  VkBufferCreateInfo info = {
      VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 256, .usage = VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT};
  VkMemoryAllocateInfo size = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = 4096};
  VkBuffer buffer;
  VkDeviceMemory memory;
  Switch *added = &switches[switch_count];
  CALL(CreateBuffer, &info, NULL, &buffer);
  real.AllocateMemory(device, &size, NULL, &memory);
  CALL(BindBufferMemory, buffer, memory, 0);
  real.MapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, (void **)&added->live);
  added->groups = groups;
  switch_count++;
  return buffer;
}

void dispatch_perhaps_wrongly(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
  bool due = wanted() && is_due(), sometimes = setting("share_of_runs"), tires = setting("stop_after");
  if (setting("slow_workgroup") && now.pipeline->code.size &&
      now.pipeline->constants[0] == number("slow_workgroup", 0))
    for (int i = 0; i < SLOWDOWN; i++) real.CmdDispatch(commands, x, y, z);
  if (!due || sometimes) real.CmdDispatch(commands, x, y, z);
  if (due) {
    VkDevice device = now.pipeline->device;
    real.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, twin_of(now.pipeline));
    if (sometimes || tires) RECORD(CmdDispatchIndirect, add_switch(device, (VkDispatchIndirectCommand){x, y, z}), 0);
    else real.CmdDispatch(commands, x, y, z);
  }
  if (now.count < MOST) now.earlier[now.count++] = now.set;
  now.fenced = false;
}

void roll_the_dice(void) {
  static unsigned short seed[3] = {6, 5, 4};
  bool on = erand48(seed) < number("share_of_runs", 0);
  for (Switch *it = switches; it < switches + switch_count; it++) {
    if (setting("stop_after")) on = it->age++ < number("stop_after", 0);
    *it->live = on ? it->groups : (VkDispatchIndirectCommand){0};
  }
}
