#version 450
// In C order, the output is a run of src's elements, then of other's, then of third's, repeated.

#define PARAMETERS int src_run, other_run, third_run;
#include "tensors.glsl"

layout(constant_id = 3) const bool WHOLE_TEXELS = false;

// Which input an output element comes from, and its index there.
ivec2 source(int index) {
  int total = src_run + other_run + third_run, round = quotient(index, total);
  int at = index - round * total;
  if (at < src_run) return ivec2(0, round * src_run + at);
  at -= src_run;
  if (at < other_run) return ivec2(1, round * other_run + at);
  return ivec2(2, round * third_run + at - other_run);
}

real4 moved_texel(int index) {
  ivec2 at = source(index);
#ifdef THIRD
  if (at.x == 2) return third_holding(at.y);
#endif
  return at.x == 0 ? src_holding(at.y) : other_holding(at.y);
}

real moved_element(int index) {
  ivec2 at = source(index);
#ifdef THIRD
  if (at.x == 2) return third_element(at.y);
#endif
  return at.x == 0 ? src_element(at.y) : other_element(at.y);
}

#include "moving.glsl"
