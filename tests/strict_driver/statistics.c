/* VK_KHR_pipeline_executable_properties, which lavapipe lacks. A pipeline's "Register Count" is its
 * workgroup size, so that a test can tell whose figures it got. */
#include "strict.h"

#define NOTE_OF(pipeline) ((const char *)(pipeline) + 1) /* the handle's own note is taken */

static bool enabled;

bool offers_statistics(void) { return number("statistics", 0); }

/* Takes the extension out of what lavapipe is asked for. The runner puts its feature first. */
void hide_statistics(VkDeviceCreateInfo *info, const char **names) {
  uint32_t kept = 0;
  for (uint32_t i = 0; i < info->enabledExtensionCount; i++)
    if (strcmp(info->ppEnabledExtensionNames[i], STATISTICS_EXTENSION))
      names[kept++] = info->ppEnabledExtensionNames[i];
  const VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR *feature = info->pNext;
  while (feature && feature->sType != STATISTICS_FEATURES) feature = feature->pNext; /* the loader's own */
  if (feature && kept < info->enabledExtensionCount) {
    enabled = feature->pipelineExecutableInfo;
    info->pNext = feature->pNext;
  }
  info->enabledExtensionCount = kept;
  info->ppEnabledExtensionNames = names;
}

void note_statistics(VkPipeline pipeline, const VkComputePipelineCreateInfo *info) {
  const VkSpecializationInfo *constants = info->stage.pSpecializationInfo;
  bool captured = info->flags & VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
  if (enabled) remember(NOTE_OF(pipeline), captured && constants ? *(const uint32_t *)constants->pData : 0);
}

static VkResult get_properties(VkDevice device, const VkPipelineInfoKHR *info, uint32_t *count,
                               VkPipelineExecutablePropertiesKHR *out) {
  *count = 1;
  if (out) out->stages = VK_SHADER_STAGE_COMPUTE_BIT;
  return VK_SUCCESS;
}

static VkResult get_statistics(VkDevice device, const VkPipelineExecutableInfoKHR *info, uint32_t *count,
                               VkPipelineExecutableStatisticKHR *out) {
  if (setting_is("fault", "statistics")) abort();
  uint64_t group = recall(NOTE_OF(info->pipeline));
  if (!group) COMPLAIN("statistics of a pipeline that did not capture them");
  const char *names[] = {"Register Count", "Binary Size", "Spill Count", "Occupancy"};
  uint64_t values[] = {group, 4096, 1ull << 36 | 3, 0};
  *count = out && *count < 4 ? *count : 4;
  for (uint32_t i = 0; out && i < *count; i++) {
    strcpy(out[i].name, names[i]);
    out[i].format = i < 3 ? VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR
                          : VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_FLOAT64_KHR;
    out[i].value.u64 = values[i];
  }
  return VK_SUCCESS;
}

PFN_vkVoidFunction statistics_function(const char *name) {
  if (!enabled) return NULL;
  if (!strcmp(name, "vkGetPipelineExecutablePropertiesKHR")) return (PFN_vkVoidFunction)get_properties;
  if (!strcmp(name, "vkGetPipelineExecutableStatisticsKHR")) return (PFN_vkVoidFunction)get_statistics;
  return NULL;
}
