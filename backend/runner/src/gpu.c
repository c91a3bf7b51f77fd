/* The loader, the choice of GPU, what it can do, and a VkDevice for each set of features. */
#include "runner.h"

#define STATISTICS_FEATURE "pipelineExecutableInfo"

struct Vulkan vk;
struct Gpu gpu;
static VkInstance instance;
static Device *devices;
static bool opened;

static const char *explain(VkResult result) {
  switch (result) {
  case VK_ERROR_OUT_OF_HOST_MEMORY: return "out of CPU memory; try a smaller model or input";
  case VK_ERROR_OUT_OF_DEVICE_MEMORY: return "out of GPU memory; try a smaller model or input";
  case VK_ERROR_INITIALIZATION_FAILED: return "initialization failed";
  case VK_ERROR_DEVICE_LOST: return "VK_ERROR_DEVICE_LOST";
  case VK_ERROR_FEATURE_NOT_PRESENT: return "a feature is missing";
  default: return "the driver gives no reason";
  }
}

bool succeeded(VkResult result, const char *call) {
  if (result == VK_SUCCESS) return true;
  fail("%s returned %d (%s)", call, result, explain(result));
  if (result == VK_ERROR_DEVICE_LOST) give_up(REPLY_LOST);
  return false;
}

static bool create_instance(void) {
  void *library = dlopen(VULKAN_LIBRARY, RTLD_NOW);
  REQUIRE(library, "there is no Vulkan loader (%s). " LOADER_REMEDY, dlerror());
  PFN_vkGetInstanceProcAddr find = (PFN_vkGetInstanceProcAddr)dlsym(library, "vkGetInstanceProcAddr");
  REQUIRE(find && find(NULL, "vkEnumerateInstanceVersion"),
          "the Vulkan loader is older than 1.1. " LOADER_REMEDY);
  VkApplicationInfo application = {
      TYPE(APPLICATION_INFO), .pApplicationName = "vkbench", .apiVersion = VULKAN_1_2};
  VkInstanceCreateInfo info = {TYPE(INSTANCE_CREATE_INFO), .pApplicationInfo = &application};
  VkInstance created;
  VkResult result = ((PFN_vkCreateInstance)find(NULL, "vkCreateInstance"))(&info, NULL, &created);
  REQUIRE(result == VK_SUCCESS, "there is no working Vulkan driver (error %d). " DRIVER_REMEDY, result);
#define FIND(name) \
  REQUIRE((vk.name = (PFN_vk##name)find(created, "vk" #name)), "the Vulkan loader lacks vk" #name);
  VULKAN_FUNCTIONS(FIND)
  instance = created;
  return true;
}

static int merit(VkPhysicalDeviceType type) {
  if (type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return 4;
  if (type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU) return 3;
  return type == VK_PHYSICAL_DEVICE_TYPE_CPU ? 1 : 2;
}

/* A single digit is an index; anything else, such as 4090, is part of a name. */
static bool is_wanted(const char *wanted, uint32_t index, const char *name) {
  if (!wanted || !*wanted) return true;
  if (wanted[0] >= '0' && wanted[0] <= '9' && !wanted[1]) return index == wanted[0] - (uint32_t)'0';
  return strcasestr(name, wanted);
}

static bool choose_gpu(void) {
  VkPhysicalDevice handles[16];
  uint32_t count = COUNT(handles);
  REQUIRE(vk.EnumeratePhysicalDevices(instance, &count, handles) >= 0 && count,
          "no Vulkan driver found a device. " DRIVER_REMEDY);
  const char *wanted = getenv("VKBENCH_GPU");
  char names[1024] = "";
  int best = 0;
  for (uint32_t i = 0; i < count; i++) {
    VkPhysicalDeviceProperties properties;
    vk.GetPhysicalDeviceProperties(handles[i], &properties);
    size_t used = strlen(names);
    snprintf(names + used, sizeof names - used, "%s%u: %s", i ? ", " : "", i, properties.deviceName);
    if (is_wanted(wanted, i, properties.deviceName) && merit(properties.deviceType) > best) {
      best = merit(properties.deviceType);
      gpu.handle = handles[i];
      gpu.properties = properties;
    }
  }
  REQUIRE(best, "VKBENCH_GPU=%s matches none of the GPUs (%s)", wanted, names);
  REQUIRE(gpu.properties.apiVersion >= VULKAN_1_1, "%s has only Vulkan 1.0, and 1.1 is needed",
          gpu.properties.deviceName);
  return true;
}

static bool choose_queue(void) {
  VkQueueFamilyProperties families[16];
  uint32_t count = COUNT(families);
  vk.GetPhysicalDeviceQueueFamilyProperties(gpu.handle, &count, families);
  for (uint32_t i = 0; i < count; i++) {
    if (!(families[i].queueFlags & VK_QUEUE_COMPUTE_BIT)) continue;
    gpu.queue_family = i;
    gpu.timestamp_bits = gpu.properties.limits.timestampPeriod > 0 ? families[i].timestampValidBits : 0;
    return true;
  }
  return fail("%s has no compute queue", gpu.properties.deviceName);
}

bool has_extension(const char *name) {
  uint32_t count = 0;
  vk.EnumerateDeviceExtensionProperties(gpu.handle, NULL, &count, NULL);
  VkExtensionProperties *extensions;
  ALLOCATE(extensions, count);
  vk.EnumerateDeviceExtensionProperties(gpu.handle, NULL, &count, extensions);
  bool found = false;
  for (uint32_t i = 0; i < count; i++) found |= !strcmp(extensions[i].extensionName, name);
  free(extensions);
  return found;
}

static void read_abilities(void) {
  bool core_1_2 = gpu.properties.apiVersion >= VULKAN_1_2;
  gpu.driver = (VkPhysicalDeviceDriverProperties){TYPE(PHYSICAL_DEVICE_DRIVER_PROPERTIES)};
  VkPhysicalDeviceMaintenance3Properties sizes = {
      TYPE(PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES),
      .pNext = core_1_2 || has_extension("VK_KHR_driver_properties") ? &gpu.driver : NULL};
  VkPhysicalDeviceSubgroupProperties subgroup = {
      TYPE(PHYSICAL_DEVICE_SUBGROUP_PROPERTIES), .pNext = &sizes};
  vk.GetPhysicalDeviceProperties2(gpu.handle, &(VkPhysicalDeviceProperties2){
      TYPE(PHYSICAL_DEVICE_PROPERTIES_2), .pNext = &subgroup});
  gpu.subgroup_size = subgroup.subgroupSize;
  gpu.largest_allocation = sizes.maxMemoryAllocationSize;

  gpu.features = read_features();
  Bytes statistics = {(const uint8_t *)STATISTICS_FEATURE, strlen(STATISTICS_FEATURE)};
  gpu.statistics = gpu.features & feature_named(statistics);
  vk.GetPhysicalDeviceMemoryProperties(gpu.handle, &gpu.memory);
}

bool open_gpu(void) {
  if (opened) return true;
  TRY((instance || create_instance()) && choose_gpu() && choose_queue());
  read_abilities();
  return opened = true;
}

static void close_device(Device *device) {
  if (!device->handle) return;
  vk.DestroySampler(device->handle, device->sampler, NULL);
  vk.DestroyFence(device->handle, device->fence, NULL);
  vk.DestroyDevice(device->handle, NULL);
  *device = (Device){.features = device->features, .next = device->next};
}

void close_gpu(void) {
  while (devices) {
    Device *device = devices;
    devices = device->next;
    close_device(device);
    free(device);
  }
  if (instance) vk.DestroyInstance(instance, NULL);
}

static bool create_device(Device *device) {
  VkDeviceQueueCreateInfo queue = {
      TYPE(DEVICE_QUEUE_CREATE_INFO), .queueFamilyIndex = gpu.queue_family, .queueCount = 1,
      .pQueuePriorities = &(float){1}};
  VkDeviceCreateInfo info = {
      TYPE(DEVICE_CREATE_INFO), .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue};
  FeatureChain chain;
  enable_features(device->features | gpu.statistics, &chain, &info);
  VK(CreateDevice, gpu.handle, &info, NULL, &device->handle);
  vk.GetDeviceQueue(device->handle, gpu.queue_family, 0, &device->queue);
  VK(CreateFence, device->handle, &(VkFenceCreateInfo){TYPE(FENCE_CREATE_INFO)}, NULL, &device->fence);
  VkSamplerCreateInfo nearest = {
      TYPE(SAMPLER_CREATE_INFO), .magFilter = VK_FILTER_NEAREST, .minFilter = VK_FILTER_NEAREST,
      .addressModeU = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
      .addressModeV = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
      .addressModeW = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE};
  VK(CreateSampler, device->handle, &nearest, NULL, &device->sampler);
  return true;
}

bool open_device(FeatureSet features, Device **result) {
  for (uint32_t row = 0; feature_name(row); row++)
    REQUIRE(!((features & ~gpu.features) >> row & 1), "the GPU lacks %s", feature_name(row));
  Device *device = devices;
  while (device && device->features != features) device = device->next;
  if (!device) {
    ALLOCATE(device, 1);
    *device = (Device){.features = features, .next = devices};
    devices = device;
  }
  if (!device->handle && !create_device(device)) {
    close_device(device);
    return false;
  }
  *result = device;
  return true;
}

/* The largest side of a 2D image that can be both sampled and stored; 0 if there is none. */
uint32_t largest_image(VkFormat format, bool linear) {
  VkFormatProperties support;
  vk.GetPhysicalDeviceFormatProperties(gpu.handle, format, &support);
  VkFormatFeatureFlags needed = VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT | VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT;
  if (needed & ~(linear ? support.linearTilingFeatures : support.optimalTilingFeatures)) return 0;
  VkImageFormatProperties image;
  VkImageTiling tiling = linear ? VK_IMAGE_TILING_LINEAR : VK_IMAGE_TILING_OPTIMAL;
  if (vk.GetPhysicalDeviceImageFormatProperties(gpu.handle, format, VK_IMAGE_TYPE_2D, tiling,
                                                IMAGE_USAGE, 0, &image) != VK_SUCCESS)
    return 0;
  uint32_t side = MIN(image.maxExtent.width, image.maxExtent.height);
  return MIN(side, gpu.properties.limits.maxImageDimension2D);
}
