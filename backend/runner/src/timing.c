/* Timed inferences, and the outputs that they gave. */
#include "runner.h"

#define MAX_DISTINCT 4
#define MAX_TIMES (1u << 24)
#define POISON 0xff /* NaN as half and as float */

typedef struct { double wall_ms, gpu_ms; } Sample;

/* Each distinct set of outputs, its ports end to end. */
typedef struct { uint8_t *sets[MAX_DISTINCT]; uint32_t count; size_t size; } Seen;

/* All that wall time covers: from inputs in ordinary memory to outputs in ordinary memory. */
static bool infer(Plan *plan, const Recording *recording) {
  for (Port *port = plan->inputs; port < plan->inputs + plan->input_count; port++)
    memcpy(mapped(port->resource), port->data, port->size);
  TRY(flush(plan, UPLOAD));
  TRY(submit_and_wait(plan, recording));
  TRY(invalidate(plan, READBACK));
  for (Port *port = plan->outputs; port < plan->outputs + plan->output_count; port++)
    memcpy(port->data, mapped(port->resource), port->size);
  return true;
}

/* The time within one pair of timestamps, or NaN if the driver has none to give. */
static bool read_interval(Plan *plan, const Recording *recording, uint32_t pair, double *ms) {
  *ms = __builtin_nan("");
  if (!recording->queries) return true;
  uint64_t ticks[2];
  VkResult result = vk.GetQueryPoolResults(plan->device->handle, recording->queries, 2 * pair, 2,
                                           sizeof ticks, ticks, sizeof *ticks, VK_QUERY_RESULT_64_BIT);
  if (result == VK_NOT_READY) return true;
  TRY(succeeded(result, "vkGetQueryPoolResults"));
  uint64_t valid = ~0ull >> (64 - gpu.timestamp_bits), elapsed = (ticks[1] - ticks[0]) & valid;
  /* More than half the counter's range means that the second stamp came before the first. */
  if (elapsed <= valid / 2) *ms = elapsed * (double)gpu.properties.limits.timestampPeriod * 1e-6;
  return true;
}

/* Work that the GPU drops must not pass on the strength of the previous inference's outputs. */
static bool poison_outputs(Plan *plan) {
  for (Port *port = plan->outputs; port < plan->outputs + plan->output_count; port++)
    memset(mapped(port->resource), POISON, port->size);
  return flush(plan, READBACK);
}

static bool same_outputs(const Plan *plan, const uint8_t *set) {
  for (Port *port = plan->outputs; port < plan->outputs + plan->output_count; set += port++->size)
    if (memcmp(set, port->data, port->size)) return false;
  return true;
}

static bool keep_if_distinct(const Plan *plan, Seen *seen) {
  if (seen->count == MAX_DISTINCT) return true;
  for (uint32_t i = 0; i < seen->count; i++)
    if (same_outputs(plan, seen->sets[i])) return true;
  ALLOCATE(seen->sets[seen->count], seen->size);
  uint8_t *set = seen->sets[seen->count++];
  for (Port *port = plan->outputs; port < plan->outputs + plan->output_count; set += port++->size)
    memcpy(set, port->data, port->size);
  return true;
}

static bool take_sample(Plan *plan, uint32_t chain, Sample *sample) {
  TRY(poison_outputs(plan));
  for (uint32_t i = 0; i < chain; i++) {
    double start = now_ms(), gpu_ms;
    TRY(infer(plan, &plan->inference));
    sample->wall_ms += (now_ms() - start) / chain;
    TRY(read_interval(plan, &plan->inference, 0, &gpu_ms));
    sample->gpu_ms += gpu_ms / chain;
    report_progress();
  }
  return true;
}

bool run_samples(Plan *plan, uint32_t count, uint32_t chain, double budget_ms) {
  REQUIRE(count && chain && count <= MAX_TIMES, "a run takes 1 to %u samples", MAX_TIMES);
  Sample *samples;
  ALLOCATE(samples, count);
  Seen seen = {0};
  for (uint32_t i = 0; i < plan->output_count; i++) seen.size += plan->outputs[i].size;
  uint32_t taken = 0;
  double start = now_ms();
  bool good;
  do good = take_sample(plan, chain, &samples[taken++]) && keep_if_distinct(plan, &seen);
  while (good && taken < count && now_ms() - start < budget_ms);

  uint32_t counts[] = {taken, seen.count};
  Bytes parts[2 + MAX_DISTINCT] = {
      {(uint8_t *)counts, sizeof counts}, {(uint8_t *)samples, taken * sizeof *samples}};
  for (uint32_t i = 0; i < seen.count; i++) parts[2 + i] = (Bytes){seen.sets[i], seen.size};
  if (good) reply(parts, 2 + seen.count);
  for (uint32_t i = 0; i < seen.count; i++) free(seen.sets[i]);
  free(samples);
  return good;
}

static bool profile(Plan *plan, uint32_t count, double *times) {
  Recording recording = {0};
  bool good = record_dispatches(plan, &recording, true);
  for (uint32_t run = 0; good && run < count; run++) {
    good = infer(plan, &recording);
    for (uint32_t i = 0; good && i < plan->dispatch_count; i++)
      good = read_interval(plan, &recording, i, times++);
    report_progress();
  }
  destroy_recording(plan, &recording);
  return good;
}

bool time_dispatches(Plan *plan, uint32_t count) {
  uint64_t total = (uint64_t)count * plan->dispatch_count;
  REQUIRE(total <= MAX_TIMES, "at most %u dispatches can be timed at once", MAX_TIMES);
  double *times;
  ALLOCATE(times, total);
  bool good = profile(plan, count, times);
  if (good) reply(&(Bytes){(uint8_t *)times, total * sizeof *times}, 1);
  free(times);
  return good;
}
