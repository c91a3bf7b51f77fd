/* Buffers and images, packed into a few allocations: drivers may allow only 4096 in all. */
#include "runner.h"

#define BLOCK_SIZE (128u << 20)
/* Some graphics cards let the CPU see only this much of their memory. */
#define SMALL_WINDOW (256u << 20)

enum {
  LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
  VISIBLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
  COHERENT = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
  CACHED = VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
};

/* The flags to look for, best first. Reading uncached memory is many times slower on phones. */
static const VkMemoryPropertyFlags wishes[][3] = {
    [ON_DEVICE] = {LOCAL, 0, 0},
    [UPLOAD] = {LOCAL | VISIBLE | COHERENT, VISIBLE | COHERENT, VISIBLE},
    [READBACK] = {VISIBLE | CACHED | COHERENT, VISIBLE | CACHED, VISIBLE},
    [LINEAR_IMAGE] = {LOCAL, 0, 0},
    [OPTIMAL_IMAGE] = {LOCAL, 0, 0},
};

static bool choose_type(Placement placement, uint32_t allowed, uint32_t *type) {
  for (size_t rank = 0; rank < COUNT(*wishes); rank++) {
    for (*type = 0; *type < gpu.memory.memoryTypeCount; ++*type) {
      VkMemoryPropertyFlags flags = gpu.memory.memoryTypes[*type].propertyFlags;
      bool special = flags & ~(LOCAL | VISIBLE | COHERENT | CACHED); /* protected, lazy and such */
      uint64_t heap = gpu.memory.memoryHeaps[gpu.memory.memoryTypes[*type].heapIndex].size;
      if (rank == 0 && heap <= SMALL_WINDOW) continue;
      if (allowed >> *type & 1 && !special && !(wishes[placement][rank] & ~flags)) return true;
    }
  }
  return fail("the GPU has no memory type for one of the plan's resources");
}

static bool find_room(Plan *plan, Resource *resource, VkMemoryRequirements needs) {
  uint32_t type;
  TRY(choose_type(resource->placement, needs.memoryTypeBits, &type));
  Block *block = plan->blocks, *end = block + plan->block_count;
  while (block < end && !(block->placement == resource->placement && block->type == type &&
                          block->size + needs.alignment + needs.size <= BLOCK_SIZE))
    block++;
  if (block == end) plan->blocks[plan->block_count++] = (Block){.placement = resource->placement, .type = type};
  resource->block = block;
  resource->offset = (block->size + needs.alignment - 1) / needs.alignment * needs.alignment;
  block->size = resource->offset + needs.size;
  return true;
}

static bool create_resource(Plan *plan, Resource *resource) {
  if (resource->shared) return true;
  VkDevice device = plan->device->handle;
  VkMemoryRequirements needs;
  if (is_image(resource)) {
    VkImageCreateInfo info = {
        TYPE(IMAGE_CREATE_INFO), .imageType = VK_IMAGE_TYPE_2D, .format = resource->format,
        .extent = {resource->width, resource->height, 1}, .mipLevels = 1, .arrayLayers = 1,
        .samples = VK_SAMPLE_COUNT_1_BIT, .usage = IMAGE_USAGE,
        .tiling = resource->placement == LINEAR_IMAGE ? VK_IMAGE_TILING_LINEAR : VK_IMAGE_TILING_OPTIMAL};
    VK(CreateImage, device, &info, NULL, &resource->image);
    vk.GetImageMemoryRequirements(device, resource->image, &needs);
  } else {
    VkBufferCreateInfo info = {TYPE(BUFFER_CREATE_INFO), .size = resource->size, .usage = resource->usage};
    VK(CreateBuffer, device, &info, NULL, &resource->buffer);
    vk.GetBufferMemoryRequirements(device, resource->buffer, &needs);
  }
  return find_room(plan, resource, needs);
}

static bool allocate_block(VkDevice device, Block *block) {
  uint64_t heap = gpu.memory.memoryHeaps[gpu.memory.memoryTypes[block->type].heapIndex].size;
  REQUIRE(block->size <= MIN(heap, gpu.largest_allocation),
          "the GPU cannot allocate %lu bytes at once; try a smaller model or input", block->size);
  VkMemoryAllocateInfo info = {
      TYPE(MEMORY_ALLOCATE_INFO), .allocationSize = block->size, .memoryTypeIndex = block->type};
  VK(AllocateMemory, device, &info, NULL, &block->memory);
  if (block->placement == UPLOAD || block->placement == READBACK)
    VK(MapMemory, device, block->memory, 0, WHOLE_SIZE, 0, (void **)&block->mapped);
  return true;
}

static bool bind_resource(VkDevice device, Resource *resource) {
  if (resource->shared) return true;
  if (!is_image(resource)) {
    VK(BindBufferMemory, device, resource->buffer, resource->block->memory, resource->offset);
    return true;
  }
  VK(BindImageMemory, device, resource->image, resource->block->memory, resource->offset);
  VkImageViewCreateInfo info = {
      TYPE(IMAGE_VIEW_CREATE_INFO), .image = resource->image, .viewType = VK_IMAGE_VIEW_TYPE_2D,
      .format = resource->format, .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
  VK(CreateImageView, device, &info, NULL, &resource->view);
  return true;
}

bool create_resources(Plan *plan) {
  VkDevice device = plan->device->handle;
  ALLOCATE(plan->blocks, plan->resource_count);
  for (uint32_t i = 0; i < plan->resource_count; i++) TRY(create_resource(plan, &plan->resources[i]));
  for (uint32_t i = 0; i < plan->block_count; i++) TRY(allocate_block(device, &plan->blocks[i]));
  for (uint32_t i = 0; i < plan->resource_count; i++) TRY(bind_resource(device, &plan->resources[i]));
  return true;
}

void destroy_resources(Plan *plan) {
  VkDevice device = plan->device->handle;
  for (uint32_t i = 0; i < plan->resource_count; i++) {
    if (plan->resources[i].shared) continue;
    vk.DestroyImageView(device, plan->resources[i].view, NULL);
    vk.DestroyImage(device, plan->resources[i].image, NULL);
    vk.DestroyBuffer(device, plan->resources[i].buffer, NULL);
  }
  for (uint32_t i = 0; i < plan->block_count; i++) vk.FreeMemory(device, plan->blocks[i].memory, NULL);
  free(plan->blocks);
}

/* Whole blocks: such a range meets any nonCoherentAtomSize, and a block has only one direction. */
static bool synchronize(Plan *plan, Placement placement, bool to_gpu) {
  for (Block *block = plan->blocks; block < plan->blocks + plan->block_count; block++) {
    if (block->placement != placement) continue;
    if (gpu.memory.memoryTypes[block->type].propertyFlags & COHERENT) continue;
    VkMappedMemoryRange range = {TYPE(MAPPED_MEMORY_RANGE), .memory = block->memory, .size = WHOLE_SIZE};
    if (to_gpu) VK(FlushMappedMemoryRanges, plan->device->handle, 1, &range);
    else VK(InvalidateMappedMemoryRanges, plan->device->handle, 1, &range);
  }
  return true;
}

bool flush(Plan *plan, Placement placement) { return synchronize(plan, placement, true); }

bool invalidate(Plan *plan, Placement placement) { return synchronize(plan, placement, false); }
