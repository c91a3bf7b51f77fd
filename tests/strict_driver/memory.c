/* A phone's memory types on top of lavapipe's single one. */
#include "strict.h"

/* The CPU sees non-coherent memory through `cache`, which only a flush or invalidate connects. */
typedef struct { uint8_t *data, *cache; uint64_t size; VkMemoryPropertyFlags flags; } Memory;

static uint64_t allocated;

uint32_t memory_types(VkMemoryType *types) {
  uint32_t count = 0;
  for (char *rest = (char *)setting("memory_types"); *rest;)
    types[count++] = (VkMemoryType){strtoul(rest, &rest, 10), 0};
  return count;
}

void strict_GetPhysicalDeviceMemoryProperties(VkPhysicalDevice gpu, VkPhysicalDeviceMemoryProperties *out) {
  real.GetPhysicalDeviceMemoryProperties(gpu, out);
  out->memoryTypeCount = memory_types(out->memoryTypes);
}

static void allow_every_type(VkMemoryRequirements *needs) {
  needs->memoryTypeBits = (1u << memory_types((VkMemoryType[VK_MAX_MEMORY_TYPES]){0})) - 1;
  if (needs->alignment < 256) needs->alignment = 256;
}

void strict_GetBufferMemoryRequirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements *needs) {
  real.GetBufferMemoryRequirements(device, buffer, needs);
  allow_every_type(needs);
}

void strict_GetImageMemoryRequirements(VkDevice device, VkImage image, VkMemoryRequirements *needs) {
  real.GetImageMemoryRequirements(device, image, needs);
  allow_every_type(needs);
}

/* NaNs and huge numbers, as half and as float: a max() hides the first, and a zero the second. */
static void fill_with_garbage(uint8_t *data, uint64_t size) {
  for (uint64_t i = 0; i < size; i++) data[i] = i / 4 % 3 ? 0xff : 0x7b;
}

VkResult strict_AllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
                               const VkAllocationCallbacks *allocator, VkDeviceMemory *handle) {
  VkMemoryType types[VK_MAX_MEMORY_TYPES];
  memory_types(types);
  VkMemoryPropertyFlags flags = types[info->memoryTypeIndex].propertyFlags;
  if (flags & (VK_MEMORY_PROPERTY_PROTECTED_BIT | VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT))
    COMPLAIN("protected or lazily allocated memory");
  if (allocated + info->allocationSize > number("memory_limit", 1e18)) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  VkMemoryAllocateInfo plain = *info;
  plain.memoryTypeIndex = 0;
  VkResult result = real.AllocateMemory(device, &plain, allocator, handle);
  if (result != VK_SUCCESS) return result;

  Memory *memory = malloc(sizeof *memory);
  *memory = (Memory){.size = info->allocationSize, .flags = flags};
  real.MapMemory(device, *handle, 0, VK_WHOLE_SIZE, 0, (void **)&memory->data);
  fill_with_garbage(memory->data, memory->size);
  remember(*handle, (uintptr_t)memory);
  allocated += memory->size;
  return VK_SUCCESS;
}

void strict_FreeMemory(VkDevice device, VkDeviceMemory handle, const VkAllocationCallbacks *allocator) {
  if (!handle) return;
  Memory *memory = (Memory *)recall(handle);
  allocated -= memory->size;
  free(memory->cache);
  free(memory);
  real.FreeMemory(device, handle, allocator);
}

VkResult strict_MapMemory(VkDevice device, VkDeviceMemory handle, VkDeviceSize offset,
                          VkDeviceSize size, VkMemoryMapFlags flags, void **pointer) {
  Memory *memory = (Memory *)recall(handle);
  if (!(memory->flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT)) return VK_ERROR_MEMORY_MAP_FAILED;
  if (!(memory->flags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) && !memory->cache)
    fill_with_garbage(memory->cache = malloc(memory->size), memory->size);
  *pointer = (memory->cache ? memory->cache : memory->data) + offset;
  return VK_SUCCESS;
}

static VkResult copy_ranges(uint32_t count, const VkMappedMemoryRange *range, bool to_gpu) {
  uint64_t atom = number("atom_size", 64);
  for (; count--; range++) {
    Memory *memory = (Memory *)recall(range->memory);
    uint64_t start = range->offset, size = range->size == VK_WHOLE_SIZE ? memory->size - start : range->size;
    if (start % atom || start + size > memory->size || (size % atom && start + size != memory->size))
      COMPLAIN("a mapped range that is not made of whole atoms");
    else if (memory->cache && to_gpu) memcpy(memory->data + start, memory->cache + start, size);
    else if (memory->cache) memcpy(memory->cache + start, memory->data + start, size);
  }
  return VK_SUCCESS;
}

VkResult strict_FlushMappedMemoryRanges(VkDevice device, uint32_t count, const VkMappedMemoryRange *ranges) {
  return copy_ranges(count, ranges, true);
}

VkResult strict_InvalidateMappedMemoryRanges(VkDevice device, uint32_t count, const VkMappedMemoryRange *ranges) {
  return copy_ranges(count, ranges, false);
}
