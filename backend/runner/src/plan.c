/* Reads what encoding.py writes, and checks all of it before the driver sees any. */
#include "runner.h"

#define SPIRV_MAGIC 0x07230203
#define LIMITS gpu.properties.limits
#define CHECK(condition, ...) \
  REQUIRE(!in->overrun, "the plan is cut short"); REQUIRE(condition, "bad plan: " __VA_ARGS__)

static const VkDescriptorType descriptor_types[] = {
    VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
    VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, VK_DESCRIPTOR_TYPE_STORAGE_IMAGE};
static const VkFormat formats[] = {VK_FORMAT_R16G16B16A16_SFLOAT, VK_FORMAT_R32G32B32A32_SFLOAT};

static uint32_t adler32(const uint8_t *start, const uint8_t *end) {
  uint32_t low = 1, high = 0;
  for (; start < end; start++) {
    low = (low + *start) % 65521;
    high = (high + low) % 65521;
  }
  return high << 16 | low;
}

static bool parse_image(Reader *in, Resource *image, uint32_t index) {
  uint32_t format = read_u32(in);
  image->width = read_u32(in);
  image->height = read_u32(in);
  CHECK(format < COUNT(formats), "image %u has an unknown format", index);
  image->format = formats[format];
  bool linear = image->placement == LINEAR_IMAGE;
  uint32_t limit = largest_image(image->format, linear);
  CHECK(image->width && image->height && image->width <= limit && image->height <= limit,
        "image %u is %u by %u, and this GPU's limit with %s tiling is %u", index, image->width,
        image->height, linear ? "linear" : "optimal", limit);
  return true;
}

static bool parse_resource(Reader *in, Plan *plan, uint32_t index) {
  Resource *resource = &plan->resources[index];
  uint32_t placement = read_u32(in);
  CHECK(placement <= OPTIMAL_IMAGE, "resource %u is of an unknown kind", index);
  resource->placement = placement;
  if (is_image(resource)) return parse_image(in, resource, index);

  resource->size = read_u64(in);
  uint32_t content = read_u32(in);
  if (content == INLINE_CONTENT) resource->bytes = read_blob(in);
  if (content == FILE_CONTENT) resource->file_offset = read_u64(in);
  CHECK(resource->size && resource->size <= MIN(gpu.largest_allocation, 1ull << 40),
        "buffer %u has %lu bytes, and this GPU allocates 1 to %lu", index, resource->size,
        gpu.largest_allocation);
  CHECK(content == NO_CONTENT || (content <= FILE_CONTENT && placement == ON_DEVICE),
        "buffer %u cannot have that content", index);
  CHECK(resource->bytes.size <= resource->size, "buffer %u is smaller than its content", index);
  CHECK(content != FILE_CONTENT || (*plan->weights && resource->file_offset < 1ull << 48),
        "buffer %u is outside the weights file", index);
  resource->content = content;
  resource->usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  return true;
}

static bool parse_pipeline(Reader *in, Pipeline *pipeline, uint32_t index) {
  const uint8_t *start = in->rest.data;
  pipeline->spirv = read_blob(in);
  pipeline->constants = read_blob(in);
  pipeline->push_size = read_u32(in);
  pipeline->descriptor_count = read_u32(in);
  CHECK(pipeline->descriptor_count <= MAX_BINDINGS, "pipeline %u has too many bindings", index);
  uint32_t allowed[] = {
      LIMITS.maxPerStageDescriptorStorageBuffers, LIMITS.maxPerStageDescriptorUniformBuffers,
      MIN(LIMITS.maxPerStageDescriptorSampledImages, LIMITS.maxPerStageDescriptorSamplers),
      LIMITS.maxPerStageDescriptorStorageImages};
  for (uint32_t i = 0; i < pipeline->descriptor_count; i++) {
    uint32_t type = read_u32(in);
    CHECK(type < COUNT(descriptor_types), "pipeline %u has an unknown descriptor", index);
    CHECK(allowed[type]--, "pipeline %u has more descriptors of one type than this GPU allows", index);
    pipeline->descriptors[i] = descriptor_types[type];
  }
  /* Drivers trust a shader, and trust it to fit its layout. Only a checksum can vouch for that. */
  uint32_t checksum = adler32(start, in->rest.data), expected = read_u32(in);
  CHECK(checksum == expected, "pipeline %u is damaged", index);
  CHECK(pipeline->spirv.size >= 20 && pipeline->spirv.size % 4 == 0 &&
            *(const uint32_t *)pipeline->spirv.data == SPIRV_MAGIC && pipeline->constants.size % 4 == 0,
        "pipeline %u is not SPIR-V", index);
  CHECK(pipeline->push_size % 4 == 0 && pipeline->push_size <= LIMITS.maxPushConstantsSize,
        "pipeline %u has %u bytes of push constants, and this GPU takes a multiple of 4 up to %u",
        index, pipeline->push_size, LIMITS.maxPushConstantsSize);
  return true;
}

static bool parse_binding(Reader *in, Plan *plan, Binding *binding, VkDescriptorType type,
                          uint32_t dispatch) {
  uint32_t index = read_u32(in);
  uint64_t offset = read_u64(in), size = read_u64(in);
  CHECK(index < plan->resource_count, "dispatch %u binds a missing resource", dispatch);
  Resource *resource = binding->resource = &plan->resources[index];
  bool uniform = type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
  bool buffer = uniform || type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  CHECK(buffer != is_image(resource), "dispatch %u binds resource %u as the wrong kind", dispatch, index);
  if (!buffer) return true;

  CHECK(offset < resource->size && size <= resource->size - offset,
        "dispatch %u binds a range past the end of buffer %u", dispatch, index);
  binding->offset = offset;
  binding->size = size ? size : resource->size - offset;
  uint64_t alignment =
      uniform ? LIMITS.minUniformBufferOffsetAlignment : LIMITS.minStorageBufferOffsetAlignment;
  uint32_t range = uniform ? LIMITS.maxUniformBufferRange : LIMITS.maxStorageBufferRange;
  CHECK(offset % alignment == 0, "dispatch %u binds offset %lu, and this GPU needs a multiple of %lu",
        dispatch, offset, alignment);
  CHECK(binding->size <= range, "dispatch %u binds %lu bytes, and this GPU's limit is %u", dispatch,
        binding->size, range);
  resource->usage |= uniform ? VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT : VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
  return true;
}

static bool parse_dispatch(Reader *in, Plan *plan, uint32_t index) {
  Dispatch *dispatch = &plan->dispatches[index];
  uint32_t pipeline_index = read_u32(in);
  CHECK(pipeline_index < plan->pipeline_count, "dispatch %u has a missing pipeline", index);
  Pipeline *pipeline = dispatch->pipeline = &plan->pipelines[pipeline_index];
  for (int axis = 0; axis < 3; axis++) {
    uint32_t groups = dispatch->groups[axis] = read_u32(in);
    CHECK(groups && groups <= LIMITS.maxComputeWorkGroupCount[axis],
          "dispatch %u has %u groups, and this GPU takes 1 to %u", index, groups,
          LIMITS.maxComputeWorkGroupCount[axis]);
  }
  dispatch->barrier = read_u32(in);
  dispatch->new_submit = read_u32(in);
  dispatch->push = read_blob(in);
  uint32_t count = read_u32(in);
  CHECK(dispatch->push.size == pipeline->push_size,
        "dispatch %u has %zu bytes of push constants, and its pipeline declares %u", index,
        dispatch->push.size, pipeline->push_size);
  CHECK(count == pipeline->descriptor_count, "dispatch %u has the wrong number of bindings", index);
  ALLOCATE(dispatch->bindings, count);
  for (uint32_t i = 0; i < count; i++)
    TRY(parse_binding(in, plan, &dispatch->bindings[i], pipeline->descriptors[i], index));
  return true;
}

static bool parse_port(Reader *in, Plan *plan, Port *port, Placement placement) {
  uint32_t index = read_u32(in);
  Bytes value = placement == UPLOAD ? read_blob(in) : (Bytes){NULL, read_u64(in)};
  CHECK(index < plan->resource_count && plan->resources[index].placement == placement &&
            value.size <= plan->resources[index].size,
        "an %s does not fit resource %u", placement == UPLOAD ? "input" : "output", index);
  port->resource = &plan->resources[index];
  port->size = value.size;
  ALLOCATE(port->data, port->size);
  if (value.data) memcpy(port->data, value.data, value.size);
  return true;
}

static bool parse_features(Reader *in, Plan *plan) {
  for (uint32_t left = read_u32(in); left; left--) {
    Bytes name = read_blob(in);
    FeatureSet feature = feature_named(name);
    CHECK(feature, "it needs the feature %.*s, which this runner does not know",
          (int)MIN(name.size, 64), (const char *)name.data);
    plan->features |= feature;
  }
  return true;
}

/* Every item takes at least eight bytes, which bounds what a false count can make us allocate. */
#define READ_LIST(items, count) do { \
    uint32_t listed = read_u32(in); \
    CHECK(listed <= in->rest.size / 8, "it lists more " #items " than it holds"); \
    ALLOCATE(plan->items, listed); \
    plan->count = listed; \
  } while (0); \
  for (uint32_t i = 0; i < plan->count; i++)

bool parse_plan(Plan *plan) {
  Reader *in = &(Reader){.rest = plan->request};
  plan->patience_ns = read_u32(in) * 1000000ull;
  TRY(parse_features(in, plan));
  plan->single_uploads = read_u32(in);
  Bytes path = read_blob(in);
  CHECK(plan->patience_ns, "it allows the GPU no time");
  CHECK(path.size && !path.data[path.size - 1], "the path of the weights has no end");
  plan->weights = (const char *)path.data;
  READ_LIST(resources, resource_count) TRY(parse_resource(in, plan, i));
  READ_LIST(pipelines, pipeline_count) TRY(parse_pipeline(in, &plan->pipelines[i], i));
  READ_LIST(dispatches, dispatch_count) TRY(parse_dispatch(in, plan, i));
  READ_LIST(inputs, input_count) TRY(parse_port(in, plan, &plan->inputs[i], UPLOAD));
  READ_LIST(outputs, output_count) TRY(parse_port(in, plan, &plan->outputs[i], READBACK));
  CHECK(plan->dispatch_count, "it has no dispatch");
  CHECK(!in->rest.size, "bytes follow its end");
  return true;
}

/* The next inference copies them to the GPU. If any does not fit, none changes. */
bool set_inputs(Plan *plan, Reader *in) {
  Reader again = *in;
  for (uint32_t i = 0; i < plan->input_count; i++)
    REQUIRE(read_blob(in).size == plan->inputs[i].size && !in->overrun, "input %u has another size", i);
  REQUIRE(!in->rest.size, "there are more inputs than the plan has");
  for (uint32_t i = 0; i < plan->input_count; i++)
    memcpy(plan->inputs[i].data, read_blob(&again).data, plan->inputs[i].size);
  return true;
}

void free_plan(Plan *plan) {
  for (uint32_t i = 0; i < plan->dispatch_count; i++) free(plan->dispatches[i].bindings);
  for (uint32_t i = 0; i < plan->input_count; i++) free(plan->inputs[i].data);
  for (uint32_t i = 0; i < plan->output_count; i++) free(plan->outputs[i].data);
  free(plan->resources);
  free(plan->pipelines);
  free(plan->dispatches);
  free(plan->inputs);
  free(plan->outputs);
  free((void *)plan->request.data);
  *plan = (Plan){0};
}
