#version 450
// src, with the values in `third` put at the indices in `other`, along an axis of `limit` elements
// that lie `stride` apart. Each output looks through the `count` updates that could reach it, in
// their order, so no two invocations write to one place.

#define PARAMETERS int count, limit, stride;
#include "tensors.glsl"

// Numbered as in backend/ops/scatter.py.
const int REPLACE = 0, ADD = 1, MUL = 2, MAX = 3, MIN = 4, MEAN = 5;
layout(constant_id = 3) const int COMBINE = 0;
layout(constant_id = 4) const bool BY_ELEMENT = false;  // each update has an index of its own

highp wide combined(highp wide old, highp wide update) {
  if (COMBINE == REPLACE) return update;
  if (COMBINE == MUL) return old * update;
  if (COMBINE == MAX) return max(old, update);
  return COMBINE == MIN ? min(old, update) : old + update;
}

real moved_element(int index) {
  int row = quotient(index, stride), outer = quotient(row, limit), place = row - outer * limit;
  int first = index + (outer * count - row) * stride, terms = 1;
  highp wide value = wide(src_element(index));
  for (int update = 0; update < count; update++) {
    int at = first + update * stride, chosen = other_integer(BY_ELEMENT ? at : update);
    if (chosen == place || chosen == place - limit) {
      value = combined(value, wide(third_element(at)));
      terms++;
    }
  }
  return real(COMBINE == MEAN ? value / wide(terms) : value);
}

const bool WHOLE_TEXELS = false;
real4 moved_texel(int index) { return real4(0); }

#include "moving.glsl"
