/* The optional device features that a plan can ask for. A new one is a row of this table. */
#include "runner.h"

#define NEVER_CORE (~0u)
#define ROW(name, structure, type, extension, core_since) \
  {#name, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type, offsetof(VkPhysicalDevice##structure, name), \
   extension, core_since}
#define ROW_OF_1_0(name) \
  {#name, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, \
   offsetof(VkPhysicalDeviceFeatures2, features.name), NULL, 0}

static const struct Feature {
  const char *name;     /* Vulkan's own */
  VkStructureType type; /* of the structure that holds its flag */
  size_t offset;
  const char *extension; /* NULL if Vulkan 1.1 has the structure */
  uint32_t core_since;   /* NEVER_CORE if that is past 1.2, the version that we ask for */
} table[] = {
    ROW_OF_1_0(robustBufferAccess),
    ROW(shaderFloat16, ShaderFloat16Int8Features, SHADER_FLOAT16_INT8_FEATURES,
        "VK_KHR_shader_float16_int8", VULKAN_1_2),
    ROW(shaderIntegerDotProduct, ShaderIntegerDotProductFeatures,
        SHADER_INTEGER_DOT_PRODUCT_FEATURES, "VK_KHR_shader_integer_dot_product", NEVER_CORE),
    ROW(pipelineExecutableInfo, PipelineExecutablePropertiesFeaturesKHR,
        PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR, "VK_KHR_pipeline_executable_properties", NEVER_CORE),
};
_Static_assert(COUNT(table) <= MAX_FEATURES, "a FeatureSet has a bit for each row");

static FeatureSet with_extension; /* those whose extension the driver lists */

const char *feature_name(uint32_t row) { return row < COUNT(table) ? table[row].name : NULL; }

FeatureSet feature_named(Bytes name) {
  for (size_t row = 0; row < COUNT(table); row++)
    if (strlen(table[row].name) == name.size && !memcmp(table[row].name, name.data, name.size))
      return 1u << row;
  return 0;
}

/* A feature's flag. Its structure joins the chain, unless another feature has brought it. */
static VkBool32 *flag_in(FeatureChain *chain, const struct Feature *feature) {
  VkPhysicalDeviceFeatures2 *head = chain->structures, *found = head;
  while (found->sType && found->sType != feature->type) found++;
  if (!found->sType) {
    found->sType = feature->type;
    found->pNext = head->pNext;
    head->pNext = found;
  }
  return (VkBool32 *)((char *)found + feature->offset);
}

static void start(FeatureChain *chain) {
  memset(chain, 0, sizeof *chain);
  chain->structures->sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
}

FeatureSet read_features(void) {
  FeatureChain chain;
  VkBool32 *flags[COUNT(table)];
  start(&chain);
  for (size_t row = 0; row < COUNT(table); row++) {
    bool listed = table[row].extension && has_extension(table[row].extension);
    with_extension |= (FeatureSet)listed << row;
    bool known = listed || gpu.properties.apiVersion >= table[row].core_since;
    flags[row] = known ? flag_in(&chain, &table[row]) : NULL;
  }
  vk.GetPhysicalDeviceFeatures2(gpu.handle, chain.structures);
  FeatureSet found = 0;
  for (size_t row = 0; row < COUNT(table); row++)
    if (flags[row] && *flags[row]) found |= 1u << row;
  return found;
}

/* `info` then points into `chain`. */
void enable_features(FeatureSet wanted, FeatureChain *chain, VkDeviceCreateInfo *info) {
  start(chain);
  for (size_t row = 0; row < COUNT(table); row++) {
    if (!(wanted >> row & 1)) continue;
    *flag_in(chain, &table[row]) = true;
    bool add = with_extension >> row & 1;
    for (uint32_t i = 0; add && i < info->enabledExtensionCount; i++)
      add = strcmp(chain->extensions[i], table[row].extension);
    if (add) chain->extensions[info->enabledExtensionCount++] = table[row].extension;
  }
  info->pNext = chain->structures->pNext;
  info->pEnabledFeatures = &chain->structures->features;
  info->ppEnabledExtensionNames = chain->extensions;
}
