/* The runner replays plans on a Vulkan device. docs/runner.md describes its protocol. */
#pragma once
#include "platform.h"
#include "vulkan.cdef.h"

/* The PyPI package's declarations have no macros. */
#define VULKAN_1_1 (1u << 22 | 1u << 12)
#define VULKAN_1_2 (1u << 22 | 2u << 12)
#define WHOLE_SIZE (~0ull)
#define ANY_QUEUE (~0u)

#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))

/* A function that can fail returns false, having said why with fail(). */
#define TRY(step) do { if (!(step)) return false; } while (0)
#define REQUIRE(condition, ...) do { if (!(condition)) return fail(__VA_ARGS__); } while (0)
#define VK(name, ...) TRY(succeeded(vk.name(__VA_ARGS__), "vk" #name))
#define ALLOCATE(pointer, count) \
  REQUIRE(((pointer) = calloc((size_t)(count) + 1, sizeof *(pointer))), "out of CPU memory")

/* ---- protocol.c ---- */

enum { PROBE, LOAD, RUN, TIME_DISPATCHES, UNLOAD, QUIT, SET_INPUTS, STATISTICS };
enum { REPLY_DONE, REPLY_REFUSED, REPLY_PROGRESS, REPLY_HUNG, REPLY_LOST };

typedef struct { const uint8_t *data; size_t size; } Bytes;

/* Reading past the end gives zeros and sets `overrun`. */
typedef struct { Bytes rest; bool overrun; } Reader;

void open_protocol(void);
bool next_request(uint32_t *command, Bytes *body);
void reply(const Bytes *parts, size_t count);
void refuse(void);
void report_progress(void);
_Noreturn void give_up(uint32_t kind);
__attribute__((format(printf, 1, 2))) bool fail(const char *format, ...);
double now_ms(void);
uint32_t read_u32(Reader *);
uint64_t read_u64(Reader *);
Bytes read_blob(Reader *);

/* ---- features.c ---- */

#define MAX_FEATURES 32
typedef uint32_t FeatureSet; /* a bit for each row of the table of features */

/* Each structure of features is a type, a link and flags, and none is longer than this one. */
typedef struct {
  VkPhysicalDeviceFeatures2 structures[MAX_FEATURES + 1];
  const char *extensions[MAX_FEATURES];
} FeatureChain;

const char *feature_name(uint32_t row); /* NULL past the last row */
FeatureSet feature_named(Bytes name);   /* empty if there is none */
FeatureSet read_features(void);
void enable_features(FeatureSet, FeatureChain *, VkDeviceCreateInfo *);

/* ---- gpu.c ---- */

#define VULKAN_FUNCTIONS(X) \
  X(AllocateCommandBuffers) X(AllocateDescriptorSets) X(AllocateMemory) X(BeginCommandBuffer) \
  X(BindBufferMemory) X(BindImageMemory) X(CmdBindDescriptorSets) X(CmdBindPipeline) \
  X(CmdCopyBuffer) X(CmdDispatch) X(CmdPipelineBarrier) X(CmdPushConstants) X(CmdResetQueryPool) \
  X(CmdWriteTimestamp) X(CreateBuffer) X(CreateCommandPool) X(CreateComputePipelines) \
  X(CreateDescriptorPool) X(CreateDescriptorSetLayout) X(CreateDevice) X(CreateFence) \
  X(CreateImage) X(CreateImageView) X(CreatePipelineLayout) X(CreateQueryPool) X(CreateSampler) \
  X(CreateShaderModule) X(DestroyBuffer) X(DestroyCommandPool) X(DestroyDescriptorPool) \
  X(DestroyDescriptorSetLayout) X(DestroyDevice) X(DestroyFence) X(DestroyImage) \
  X(DestroyImageView) X(DestroyInstance) X(DestroyPipeline) X(DestroyPipelineLayout) \
  X(DestroyQueryPool) X(DestroySampler) X(DestroyShaderModule) X(EndCommandBuffer) \
  X(EnumerateDeviceExtensionProperties) X(EnumeratePhysicalDevices) X(FlushMappedMemoryRanges) \
  X(FreeMemory) X(GetBufferMemoryRequirements) X(GetDeviceProcAddr) X(GetDeviceQueue) X(GetFenceStatus) \
  X(GetImageMemoryRequirements) \
  X(GetPhysicalDeviceFeatures2) X(GetPhysicalDeviceFormatProperties) \
  X(GetPhysicalDeviceImageFormatProperties) X(GetPhysicalDeviceMemoryProperties) \
  X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceProperties2) \
  X(GetPhysicalDeviceQueueFamilyProperties) X(GetQueryPoolResults) \
  X(InvalidateMappedMemoryRanges) X(MapMemory) X(QueueSubmit) X(ResetFences) \
  X(UpdateDescriptorSets) X(WaitForFences)

#define DECLARE(name) PFN_vk##name name;
extern struct Vulkan { VULKAN_FUNCTIONS(DECLARE) } vk;

extern struct Gpu {
  VkPhysicalDevice handle;
  VkPhysicalDeviceProperties properties;
  VkPhysicalDeviceMemoryProperties memory;
  VkPhysicalDeviceDriverProperties driver;
  uint64_t largest_allocation;
  uint32_t queue_family, timestamp_bits, subgroup_size;
  FeatureSet features;
  FeatureSet statistics; /* pipelineExecutableInfo, if it has that. Every device enables it */
} gpu;

typedef struct Device {
  FeatureSet features;
  VkDevice handle;
  VkQueue queue;
  VkFence fence;
  VkSampler sampler;
  struct Device *next;
} Device;

#define IMAGE_USAGE (VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT)

bool succeeded(VkResult, const char *call);
bool open_gpu(void);
void close_gpu(void);
bool has_extension(const char *name);
bool open_device(FeatureSet, Device **);
uint32_t largest_image(VkFormat, bool linear);

/* ---- probe.c ---- */

void reply_with_probe(void);

/* ---- plan.c ---- */

/* A plan names the first three. Images get blocks of their own, for bufferImageGranularity. */
typedef enum { ON_DEVICE, UPLOAD, READBACK, LINEAR_IMAGE, OPTIMAL_IMAGE } Placement;
typedef enum { NO_CONTENT, INLINE_CONTENT, FILE_CONTENT } Content;

/* One allocation, shared by resources of one placement. */
typedef struct {
  Placement placement;
  uint32_t type;
  uint64_t size;
  VkDeviceMemory memory;
  uint8_t *mapped;
} Block;

typedef struct Weights Weights;

typedef struct {
  Placement placement;
  uint64_t size;
  VkBufferUsageFlags usage;
  Content content;
  Bytes bytes;
  uint64_t file_offset;
  uint32_t width, height;
  VkFormat format;

  VkBuffer buffer;
  VkImage image;
  VkImageView view;
  Block *block;
  uint64_t offset;
  Weights *shared; /* if set, it owns the buffer and its memory */
} Resource;

#define MAX_BINDINGS 32

typedef struct {
  Bytes spirv, constants;
  uint32_t descriptor_count, push_size;
  VkDescriptorType descriptors[MAX_BINDINGS];

  VkDescriptorSetLayout set_layout;
  VkPipelineLayout layout;
  VkPipeline handle;
  VkResult result;
} Pipeline;

typedef struct { Resource *resource; uint64_t offset, size; } Binding;

typedef struct {
  Pipeline *pipeline;
  Binding *bindings;
  uint32_t groups[3];
  Bytes push;
  bool barrier, new_submit;
  VkDescriptorSet set;
} Dispatch;

/* `data` is its place in ordinary CPU memory. */
typedef struct { Resource *resource; uint8_t *data; size_t size; } Port;

/* Command buffers that are submitted one after another, and their timestamps. */
typedef struct {
  VkCommandPool pool;
  VkCommandBuffer *buffers;
  uint32_t count;
  VkQueryPool queries;
} Recording;

typedef struct {
  Bytes request; /* owned; the other Bytes point into it */
  FeatureSet features;
  bool single_uploads;
  uint64_t patience_ns;
  const char *weights;
  uint32_t resource_count, pipeline_count, dispatch_count, input_count, output_count, block_count;
  Resource *resources;
  Pipeline *pipelines;
  Dispatch *dispatches;
  Port *inputs, *outputs;

  Device *device;
  Block *blocks;
  VkDescriptorPool descriptor_pool;
  Recording inference;
} Plan;

bool parse_plan(Plan *);
bool set_inputs(Plan *, Reader *);
void free_plan(Plan *);
static inline bool is_image(const Resource *resource) { return resource->placement >= LINEAR_IMAGE; }

/* ---- memory.c, staging.c ---- */

bool create_resources(Plan *);
void destroy_resources(Plan *);
bool flush(Plan *, Placement);
bool invalidate(Plan *, Placement);
bool fill_resources(Plan *);
static inline uint8_t *mapped(const Resource *resource) {
  return resource->block->mapped + resource->offset;
}

/* ---- weights.c ---- */

bool share_weights(Plan *);
void charge_weights(const Plan *, double fill_ms, double *load_ms, uint64_t *memory_bytes);
void release_weights(Plan *);

/* ---- pipelines.c ---- */

bool create_pipelines(Plan *);
bool create_descriptor_sets(Plan *);
void destroy_pipelines(Plan *);
bool reply_with_statistics(const Plan *);

/* ---- commands.c ---- */

bool begin_recording(Plan *, Recording *, uint32_t buffer_count);
bool record_dispatches(Plan *, Recording *, bool time_each);
void destroy_recording(Plan *, Recording *);
void barrier(VkCommandBuffer, VkPipelineStageFlags from, VkAccessFlags written,
             VkPipelineStageFlags to, VkAccessFlags accessed);
bool submit_and_wait(Plan *, const Recording *);

/* ---- timing.c ---- */

bool run_samples(Plan *, uint32_t count, uint32_t chain, double budget_ms);
bool time_dispatches(Plan *, uint32_t count);
