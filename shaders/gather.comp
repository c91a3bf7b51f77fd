#version 450
// Takes src at the indices in `other`, along an axis of `limit` elements that lie `stride` apart.
// The output has `count` along it. With THIRD, each output blends TAPS of them by those weights.

#define PARAMETERS int count, limit, stride;
#include "tensors.glsl"

layout(constant_id = 3) const bool WHOLE_TEXELS = false;
layout(constant_id = 4) const bool BY_ELEMENT = false;
layout(constant_id = 5) const int TAPS = 1;

real4 take(int index, bool whole) {
  int row = quotient(index, stride), outer = quotient(row, count);
  int entry = BY_ELEMENT ? index : (row - outer * count) * TAPS;
  real4 sum = real4(0);
  for (int tap = 0; tap < TAPS; tap++) {
    int chosen = other_integer(entry + tap);
    // Clamped, so that a bad index cannot read outside the tensor.
    chosen = clamp(chosen < 0 ? chosen + limit : chosen, 0, limit - 1);
    int at = index + (outer * limit + chosen - row) * stride;
    real4 value = whole ? src_holding(at) : real4(src_element(at));
#ifdef THIRD
    sum += value * third_element(entry + tap);
#else
    sum = value;
#endif
  }
  return sum;
}

real4 moved_texel(int index) { return take(index, true); }
real moved_element(int index) { return take(index, false).x; }

#include "moving.glsl"
