/* Serves requests until the client leaves. Each gets one final reply. */
#include "runner.h"

static Plan plans[1024]; /* a slot is in use while it holds its request */

static void unload(Plan *plan) {
  if (plan->device) {
    destroy_recording(plan, &plan->inference);
    destroy_pipelines(plan);
    destroy_resources(plan);
    release_weights(plan);
  }
  free_plan(plan);
}

static bool build(Plan *plan) {
  struct { uint64_t slot, memory_bytes; double load_ms, pipeline_ms; } result = {.slot = plan - plans};
  TRY(parse_plan(plan) && open_device(plan->features, &plan->device));
  /* Timed from here, or the first plan would be charged for the device that later ones share. */
  double start = now_ms();
  TRY(share_weights(plan) && create_resources(plan));
  double fill_start = now_ms();
  TRY(fill_resources(plan));
  double compile_start = now_ms();
  charge_weights(plan, compile_start - fill_start, &result.load_ms, &result.memory_bytes);
  TRY(create_pipelines(plan));
  result.pipeline_ms = now_ms() - compile_start;
  TRY(create_descriptor_sets(plan) && record_dispatches(plan, &plan->inference, false));
  result.load_ms += now_ms() - start;
  for (uint32_t i = 0; i < plan->block_count; i++) result.memory_bytes += plan->blocks[i].size;
  reply(&(Bytes){(uint8_t *)&result, sizeof result}, 1);
  return true;
}

/* Takes the request's memory over, since the plan points into it. */
static bool load(Bytes *request) {
  Plan *plan = plans;
  while (plan < plans + COUNT(plans) && plan->request.data) plan++;
  REQUIRE(plan < plans + COUNT(plans), "too many plans are loaded at once");
  plan->request = *request;
  *request = (Bytes){0};
  if (build(plan)) return true;
  unload(plan);
  return false;
}

static bool serve(uint32_t command, Bytes *request) {
  TRY(open_gpu());
  if (command == LOAD) return load(request);
  if (command == PROBE) {
    reply_with_probe();
    return true;
  }
  Reader in = {.rest = *request};
  uint32_t slot = read_u32(&in);
  REQUIRE(!in.overrun && slot < COUNT(plans) && plans[slot].request.data, "that plan is not loaded");
  if (command == UNLOAD || command == SET_INPUTS) {
    if (command == UNLOAD) unload(&plans[slot]);
    else TRY(set_inputs(&plans[slot], &in));
    reply(NULL, 0);
    return true;
  }
  if (command == STATISTICS) return reply_with_statistics(&plans[slot]);
  uint32_t count = read_u32(&in);
  if (command == TIME_DISPATCHES && !in.overrun) return time_dispatches(&plans[slot], count);
  uint32_t chain = read_u32(&in);
  uint64_t budget_us = read_u64(&in);
  REQUIRE(command == RUN && !in.overrun, "request %u is unknown or cut short", command);
  return run_samples(&plans[slot], count, chain, budget_us * 1e-3);
}

int main(int argc, char **argv, char **environment) {
  (void)argc, (void)argv, (void)environment;
  open_protocol();
  uint32_t command;
  Bytes request;
  while (next_request(&command, &request)) {
    if (command != QUIT && !serve(command, &request)) refuse();
    free((void *)request.data);
    if (command != QUIT) continue;
    for (size_t i = 0; i < COUNT(plans); i++) unload(&plans[i]);
    close_gpu();
    reply(NULL, 0);
    break;
  }
  return 0;
}
