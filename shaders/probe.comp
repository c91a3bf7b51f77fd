#version 450
// Adds `other` to src again and again. Half arithmetic loses a step that is small enough.

#define PARAMETERS int steps;
#include "tensors.glsl"

void main() {
  if (item_column() > 0 || item_row() > 0) return;
  real4 sum = src_texel(0, 0), addend = other_texel(0, 0);
  [[dont_unroll]] for (int i = 0; i < steps; i++) sum += addend;
  store_texel(0, 0, sum);
}
