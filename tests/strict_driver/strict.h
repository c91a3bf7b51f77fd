/* A Vulkan driver for the tests: lavapipe, made to behave like a phone. See __init__.py. */
#pragma once
#define VK_NO_PROTOTYPES
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

/* Each of these is defined as strict_NAME, and reaches lavapipe's as real.NAME. */
#define HOOKS(X) \
  X(AllocateMemory) X(CmdCopyBuffer) X(CmdDispatch) X(CmdPushConstants) X(CreateDescriptorPool) \
  X(CreateDevice) X(CreateImage) X(CreateImageView) X(CreatePipelineLayout) X(CreateShaderModule) \
  X(EnumerateDeviceExtensionProperties) X(FlushMappedMemoryRanges) X(FreeMemory) \
  X(GetBufferMemoryRequirements) X(GetDeviceProcAddr) X(GetImageMemoryRequirements) \
  X(GetPhysicalDeviceFeatures) X(GetPhysicalDeviceFeatures2) X(GetPhysicalDeviceFormatProperties) \
  X(GetPhysicalDeviceMemoryProperties) X(GetPhysicalDeviceProperties) \
  X(GetPhysicalDeviceProperties2) X(GetPhysicalDeviceQueueFamilyProperties) X(GetQueryPoolResults) \
  X(InvalidateMappedMemoryRanges) X(MapMemory) X(QueueSubmit) X(UpdateDescriptorSets) \
  X(WaitForFences) X(CreateComputePipelines) X(CmdBindPipeline) X(CmdBindDescriptorSets) \
  X(CmdPipelineBarrier) X(BeginCommandBuffer)

#define DECLARE_POINTER(name) PFN_vk##name name;
#define DECLARE_HOOK(name) __typeof__(*(PFN_vk##name)0) strict_##name;
extern struct Real { HOOKS(DECLARE_POINTER) } real;
HOOKS(DECLARE_HOOK)

/* The settings file's value for a key: NULL or `otherwise` if it has none. */
const char *setting(const char *key);
double number(const char *key, double otherwise);
bool setting_is(const char *key, const char *value);

/* A number kept with a Vulkan handle. The newest wins, since handles are reused. */
void remember(const void *handle, uintptr_t value);
uintptr_t recall(const void *handle);

/* What a phone would do silently is also said on stderr, for tests to find. */
#define COMPLAIN(...) (fprintf(stderr, "strict driver: " __VA_ARGS__), fputc('\n', stderr))

uint32_t memory_types(VkMemoryType *types);

#define STATISTICS_EXTENSION "VK_KHR_pipeline_executable_properties"
#define STATISTICS_FEATURES VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR
bool offers_statistics(void);
void hide_statistics(VkDeviceCreateInfo *info, const char **names);
void note_statistics(VkPipeline pipeline, const VkComputePipelineCreateInfo *info);
PFN_vkVoidFunction statistics_function(const char *name);

/* Notes the workgroup size of each pipeline, for a fault that only one size has. */
void note_workgroup(const VkComputePipelineCreateInfo *info);

/* Wrong values on request. `miscompile` gives the words that it wrote, or 0 for a shader it spares. */
size_t miscompile(const uint32_t *code, size_t words, uint32_t *out);
void note_shader(VkShaderModule module, const uint32_t *code, size_t size);
void note_binding(const VkWriteDescriptorSet *write);
void forget_dispatches(void);
void forget_chosen(void);
void dispatch_perhaps_wrongly(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z);
void roll_the_dice(void);
