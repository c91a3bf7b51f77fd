/* What the GPU says it is and can do. Using more than that goes wrong as it might on a phone. */
#include "strict.h"

#define OVERRIDE(field, key) field = number(key, field)
#define FLOAT16_EXTENSION "VK_KHR_shader_float16_int8"

static VkPhysicalDeviceLimits limits;

static void disguise(VkPhysicalDeviceProperties *properties) {
  if (setting("name")) snprintf(properties->deviceName, 256, "%s", setting("name"));
  OVERRIDE(properties->vendorID, "vendor_id");
  OVERRIDE(properties->deviceType, "device_type");
  OVERRIDE(properties->driverVersion, "driver_version");
  if (setting("api_minor"))
    properties->apiVersion = VK_MAKE_API_VERSION(0, 1, (int)number("api_minor", 1), 0);
  limits = properties->limits;
  OVERRIDE(limits.maxComputeWorkGroupInvocations, "workgroup_invocations");
  for (int axis = 0; axis < 3; axis++) {
    OVERRIDE(limits.maxComputeWorkGroupCount[axis], "workgroup_count");
    limits.maxComputeWorkGroupSize[axis] = axis < 2 ? limits.maxComputeWorkGroupInvocations : 64;
  }
  OVERRIDE(limits.maxComputeSharedMemorySize, "shared_memory");
  OVERRIDE(limits.maxPushConstantsSize, "push_constants");
  OVERRIDE(limits.minUniformBufferOffsetAlignment, "uniform_alignment");
  OVERRIDE(limits.minStorageBufferOffsetAlignment, "storage_alignment");
  OVERRIDE(limits.maxUniformBufferRange, "uniform_range");
  OVERRIDE(limits.maxStorageBufferRange, "storage_range");
  OVERRIDE(limits.maxImageDimension2D, "image_2d");
  OVERRIDE(limits.maxPerStageDescriptorStorageBuffers, "storage_bindings");
  OVERRIDE(limits.maxPerStageDescriptorStorageImages, "storage_bindings");
  OVERRIDE(limits.nonCoherentAtomSize, "atom_size");
  OVERRIDE(limits.timestampPeriod, "timestamp_period");
  limits.maxMemoryAllocationCount = 4096;
  properties->limits = limits;
}

void strict_GetPhysicalDeviceProperties(VkPhysicalDevice gpu, VkPhysicalDeviceProperties *out) {
  real.GetPhysicalDeviceProperties(gpu, out);
  disguise(out);
}

void strict_GetPhysicalDeviceProperties2(VkPhysicalDevice gpu, VkPhysicalDeviceProperties2 *out) {
  real.GetPhysicalDeviceProperties2(gpu, out);
  disguise(&out->properties);
  for (VkBaseOutStructure *next = out->pNext; next; next = next->pNext) {
    if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES)
      OVERRIDE(((VkPhysicalDeviceSubgroupProperties *)next)->subgroupSize, "subgroup_size");
    if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES)
      strcpy(((VkPhysicalDeviceDriverProperties *)next)->driverName, "strict test driver on llvmpipe");
  }
}

void strict_GetPhysicalDeviceFeatures(VkPhysicalDevice gpu, VkPhysicalDeviceFeatures *out) {
  real.GetPhysicalDeviceFeatures(gpu, out);
  OVERRIDE(out->robustBufferAccess, "robust");
}

void strict_GetPhysicalDeviceFeatures2(VkPhysicalDevice gpu, VkPhysicalDeviceFeatures2 *out) {
  real.GetPhysicalDeviceFeatures2(gpu, out);
  OVERRIDE(out->features.robustBufferAccess, "robust");
  for (VkBaseOutStructure *next = out->pNext; next; next = next->pNext)
    if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES)
      OVERRIDE(((VkPhysicalDeviceShaderFloat16Int8Features *)next)->shaderFloat16, "float16");
    else if (next->sType == STATISTICS_FEATURES)
      ((VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR *)next)->pipelineExecutableInfo = offers_statistics();
}

VkResult strict_EnumerateDeviceExtensionProperties(VkPhysicalDevice gpu, const char *layer,
                                                   uint32_t *count, VkExtensionProperties *out) {
  VkResult result = real.EnumerateDeviceExtensionProperties(gpu, layer, count, out);
  for (uint32_t i = 0; out && i < *count; i++)
    if (!number("float16", 1) && !strcmp(out[i].extensionName, FLOAT16_EXTENSION))
      strcpy(out[i].extensionName, "VK_STRICT_withheld");
    else if (offers_statistics() && !strcmp(out[i].extensionName, "VK_GOOGLE_decorate_string"))
      strcpy(out[i].extensionName, STATISTICS_EXTENSION); /* in place of one that nobody needs */
  return result;
}

void strict_GetPhysicalDeviceFormatProperties(VkPhysicalDevice gpu, VkFormat format,
                                              VkFormatProperties *out) {
  real.GetPhysicalDeviceFormatProperties(gpu, format, out);
  if (setting_is("linear_images", "none")) out->linearTilingFeatures &= ~VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT;
}

void strict_GetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice gpu, uint32_t *count,
                                                   VkQueueFamilyProperties *out) {
  real.GetPhysicalDeviceQueueFamilyProperties(gpu, count, out);
  for (uint32_t i = 0; out && i < *count; i++) OVERRIDE(out[i].timestampValidBits, "timestamp_bits");
}

/* Ticks of the phone's period. The counter wraps just after the first one that is read. */
VkResult strict_GetQueryPoolResults(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count,
                                    size_t size, void *data, VkDeviceSize stride, VkQueryResultFlags flags) {
  static uint64_t origin;
  VkResult result = real.GetQueryPoolResults(device, pool, first, count, size, data, stride, flags);
  for (uint32_t i = 0; result == VK_SUCCESS && i < count; i++) {
    uint64_t *stamp = (uint64_t *)((char *)data + i * stride);
    if (!origin) origin = *stamp;
    uint64_t ticks = (*stamp - origin) * number("timestamp_gain", 1) / (double)limits.timestampPeriod;
    *stamp = (ticks - 1) & ~0ull >> (64 - (int)number("timestamp_bits", 64));
  }
  return result;
}

VkResult strict_CreateImage(VkDevice device, const VkImageCreateInfo *info,
                            const VkAllocationCallbacks *allocator, VkImage *image) {
  bool linear = info->tiling == VK_IMAGE_TILING_LINEAR;
  if (info->extent.width > limits.maxImageDimension2D || info->extent.height > limits.maxImageDimension2D ||
      (linear && setting_is("linear_images", "none"))) {
    COMPLAIN("an unsupported image");
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  }
  VkResult result = real.CreateImage(device, info, allocator, image);
  remember(*image, linear);
  return result;
}

/* Hardware ignores an offset's low bits, and reads nothing past its largest range. */
void strict_UpdateDescriptorSets(VkDevice device, uint32_t count, const VkWriteDescriptorSet *writes,
                                 uint32_t copy_count, const VkCopyDescriptorSet *copies) {
  for (uint32_t i = 0; i < count; i++) {
    VkWriteDescriptorSet write = writes[i];
    VkDescriptorBufferInfo buffer;
    bool uniform = write.descriptorType == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
    if (uniform || write.descriptorType == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER) {
      buffer = *write.pBufferInfo;
      uint64_t range = uniform ? limits.maxUniformBufferRange : limits.maxStorageBufferRange;
      buffer.offset &= -(uniform ? limits.minUniformBufferOffsetAlignment : limits.minStorageBufferOffsetAlignment);
      if (buffer.range > range) buffer.range = range;
      if (buffer.offset != write.pBufferInfo->offset || buffer.range != write.pBufferInfo->range)
        COMPLAIN("a misaligned or oversized buffer binding");
      write.pBufferInfo = &buffer;
    }
    note_binding(&write);
    real.UpdateDescriptorSets(device, 1, &write, 0, NULL);
  }
  real.UpdateDescriptorSets(device, 0, NULL, copy_count, copies);
}

VkResult strict_CreatePipelineLayout(VkDevice device, const VkPipelineLayoutCreateInfo *info,
                                     const VkAllocationCallbacks *allocator, VkPipelineLayout *layout) {
  VkResult result = real.CreatePipelineLayout(device, info, allocator, layout);
  remember(*layout, info->pushConstantRangeCount ? info->pPushConstantRanges->size : 0);
  return result;
}

void strict_CmdPushConstants(VkCommandBuffer commands, VkPipelineLayout layout, VkShaderStageFlags stages,
                             uint32_t offset, uint32_t size, const void *values) {
  if (offset + size > recall(layout)) COMPLAIN("push constants outside the declared range");
  else real.CmdPushConstants(commands, layout, stages, offset, size, values);
}

void strict_CmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
  uint32_t most = limits.maxComputeWorkGroupCount[0];
  if (x > most || y > most || z > most || !x || !y || !z) COMPLAIN("an empty or oversized dispatch");
  else dispatch_perhaps_wrongly(commands, x, y, z);
}
