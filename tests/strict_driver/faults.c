/* Faults on request. A load is told by its descriptor pool: the runner makes one for each. */
#include "strict.h"
#include <signal.h>
#include <time.h>
#include <unistd.h>

static long loads, submits, copies;
static bool hung, workgroup_seen, workgroup_loaded;
static PFN_vkCmdFillBuffer fill_buffer;

/* Counts across processes if a `tally` file is set, as a phone's driver counts until a reboot. */
static long count_load(void) {
  FILE *tally = setting("tally") ? fopen(setting("tally"), "a") : NULL;
  if (!tally) return loads + 1;
  fputc('.', tally);
  long count = ftell(tally);
  fclose(tally);
  return count;
}

void note_workgroup(const VkComputePipelineCreateInfo *info) {
  const VkSpecializationInfo *constants = info->stage.pSpecializationInfo;
  if (constants && *(const uint32_t *)constants->pData == number("only_workgroup", 0)) workgroup_seen = true;
}

VkResult strict_CreateDescriptorPool(VkDevice device, const VkDescriptorPoolCreateInfo *info,
                                     const VkAllocationCallbacks *allocator, VkDescriptorPool *pool) {
  loads = count_load();
  copies = 0;
  forget_chosen();
  workgroup_loaded = workgroup_seen;
  workgroup_seen = false;
  return real.CreateDescriptorPool(device, info, allocator, pool);
}

VkResult strict_CreateDevice(VkPhysicalDevice gpu, const VkDeviceCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkDevice *device) {
  bool robust = info->pEnabledFeatures && info->pEnabledFeatures->robustBufferAccess, float16 = false;
  for (const VkBaseInStructure *next = info->pNext; next; next = next->pNext)
    if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES)
      float16 = ((const VkPhysicalDeviceShaderFloat16Int8Features *)next)->shaderFloat16;
  if (number("trace", 0)) COMPLAIN("device robust=%d float16=%d", robust, float16);
  if ((robust && !number("robust", 1)) || (float16 && !number("float16", 1)))
    return VK_ERROR_FEATURE_NOT_PRESENT;
  VkDeviceCreateInfo known = *info;
  const char *extensions[info->enabledExtensionCount + 1];
  if (offers_statistics()) hide_statistics(&known, extensions);
  VkResult result = real.CreateDevice(gpu, &known, allocator, device);
  if (result != VK_SUCCESS) return result;
  fill_buffer = (PFN_vkCmdFillBuffer)real.GetDeviceProcAddr(*device, "vkCmdFillBuffer");
  VkQueue queue;
  ((PFN_vkGetDeviceQueue)real.GetDeviceProcAddr(*device, "vkGetDeviceQueue"))(*device, 0, 0, &queue);
  bool spared = (setting_is("only_with", "float16") && !float16) || (setting_is("only_with", "robust") && !robust);
  remember(queue, spared);
  return result;
}

VkResult strict_CreateImageView(VkDevice device, const VkImageViewCreateInfo *info,
                                const VkAllocationCallbacks *allocator, VkImageView *view) {
  VkImageViewCreateInfo changed = *info;
  bool linear = recall(info->image);
  if (number("trace", 0)) COMPLAIN("image %s", linear ? "linear" : "optimal");
  if (linear && setting_is("linear_images", "corrupt"))
    changed.components = (VkComponentMapping){
        VK_COMPONENT_SWIZZLE_G, VK_COMPONENT_SWIZZLE_B, VK_COMPONENT_SWIZZLE_R, VK_COMPONENT_SWIZZLE_ONE};
  return real.CreateImageView(device, &changed, allocator, view);
}

static struct { VkBuffer to; VkBufferCopy region; } last_copy;

VkResult strict_BeginCommandBuffer(VkCommandBuffer commands, const VkCommandBufferBeginInfo *info) {
  last_copy.to = NULL;
  forget_dispatches();
  return real.BeginCommandBuffer(commands, info);
}

void strict_CmdCopyBuffer(VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count,
                          const VkBufferCopy *regions) {
  if (last_copy.to && number("lose_batched_uploads", 0))
    fill_buffer(commands, last_copy.to, last_copy.region.dstOffset, last_copy.region.size & ~3ull, 0);
  last_copy.to = to;
  last_copy.region = *regions;
  if (++copies != number("drop_upload", 0)) real.CmdCopyBuffer(commands, from, to, count, regions);
}

VkResult strict_QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *batches, VkFence fence) {
  bool due = loads > number("after_loads", 0) && loads <= number("until_loads", 1e9) && !recall(queue);
  if (setting("only_workgroup") && !workgroup_loaded) due = false;
  if (due && ++submits > number("after_submits", 0)) {
    if (setting_is("fault", "crash")) {
      puts("strict driver: crashing on request");
      fflush(stdout);
      raise(SIGSEGV);
    }
    if (setting_is("fault", "lost")) return VK_ERROR_DEVICE_LOST;
    if (setting_is("fault", "skip")) count = 0;
    hung = setting_is("fault", "hang");
    while (setting_is("fault", "stuck")) pause();
  }
  roll_the_dice();
  usleep(number("delay_ms", 0) * 1000);
  return real.QueueSubmit(queue, count, batches, fence);
}

VkResult strict_WaitForFences(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all,
                              uint64_t timeout) {
  if (!hung) return real.WaitForFences(device, count, fences, all, timeout);
  nanosleep(&(struct timespec){timeout / 1000000000, timeout % 1000000000}, NULL);
  return VK_TIMEOUT;
}
