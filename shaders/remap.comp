#version 450
// Each output element is one input element, or `fill`. See Axis in backend/ops/remap.py; here the
// axes run from the last to the first.

struct Axis {
  int size, stride, limit, start, step;
};
#define PARAMETERS Axis axes[6]; highp wide fill;
#include "tensors.glsl"

layout(constant_id = 3) const int RANK = 1;
layout(constant_id = 4) const bool WHOLE_TEXELS = false;

// The input's index for an output's, or -1.
int source(int index) {
  int result = 0;
  bool inside = true;
  // A fixed count: Adreno's compiler crashes on a specialized index into a UBO.
  [[unroll]] for (int a = 0; a < 6; a++) {
    if (a < RANK) {
      int rest = a == RANK - 1 ? 0 : quotient(index, axes[a].size);
      int at = axes[a].start + (index - rest * axes[a].size) * axes[a].step;
      inside = inside && uint(at) < uint(axes[a].limit);
      result += at * axes[a].stride;
      index = rest;
    }
  }
  return inside ? result : -1;
}

real4 moved_texel(int index) {
  int at = source(index);
  return at < 0 ? real4(fill) : src_holding(at);
}

real moved_element(int index) {
  int at = source(index);
  return at < 0 ? real(fill) : src_element(at);
}

#include "moving.glsl"
