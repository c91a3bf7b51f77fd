/* The GPU's identity and limits, as key=value entries that each end in a zero byte. */
#include "runner.h"

static char text[8192]; /* three names of at most 256 bytes, and some sixty numbers */
static size_t used;

__attribute__((format(printf, 1, 2))) static void add(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  used += vsnprintf(text + used, sizeof text - used, format, arguments) + 1;
  va_end(arguments);
}

void reply_with_probe(void) {
  const VkPhysicalDeviceLimits *limits = &gpu.properties.limits;
  const uint32_t *groups = limits->maxComputeWorkGroupCount;
  used = 0;
  add("name=%.256s", gpu.properties.deviceName);
  add("vendor_id=%u", gpu.properties.vendorID);
  add("device_id=%u", gpu.properties.deviceID);
  add("kind=%u", gpu.properties.deviceType);
  add("api_version=%u", gpu.properties.apiVersion);
  add("driver_version=%u", gpu.properties.driverVersion);
  add("driver_name=%.256s", gpu.driver.driverName);
  add("driver_info=%.256s", gpu.driver.driverInfo);
  add("workgroup_invocations=%u",
      MIN(limits->maxComputeWorkGroupInvocations, limits->maxComputeWorkGroupSize[0]));
  add("workgroup_count=%u", MIN(groups[0], MIN(groups[1], groups[2])));
  add("shared_memory=%u", limits->maxComputeSharedMemorySize);
  add("push_constants=%u", limits->maxPushConstantsSize);
  add("uniform_alignment=%lu", limits->minUniformBufferOffsetAlignment);
  add("storage_alignment=%lu", limits->minStorageBufferOffsetAlignment);
  add("storage_range=%u", limits->maxStorageBufferRange);
  add("storage_bindings=%u", limits->maxPerStageDescriptorStorageBuffers);
  add("image_2d=%u", limits->maxImageDimension2D);
  add("subgroup_size=%u", gpu.subgroup_size);
  for (uint32_t row = 0; feature_name(row); row++)
    add("feature_%s=%u", feature_name(row), gpu.features >> row & 1);
  add("linear_rgba16f=%u", largest_image(VK_FORMAT_R16G16B16A16_SFLOAT, true));
  add("linear_rgba32f=%u", largest_image(VK_FORMAT_R32G32B32A32_SFLOAT, true));
  add("timestamp_bits=%u", gpu.timestamp_bits);
  add("timestamp_period_ns=%.7g", limits->timestampPeriod);
  for (uint32_t i = 0; i < gpu.memory.memoryTypeCount; i++)
    add("memory_type_%u=%u", i, gpu.memory.memoryTypes[i].propertyFlags);
  reply(&(Bytes){(const uint8_t *)text, used}, 1);
}
