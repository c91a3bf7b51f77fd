#version 450
// Running sums or products. An invocation walks one slice along `count` neighbouring pixels.

#define PARAMETERS int count;
#include "tensors.glsl"

layout(constant_id = 3) const bool PRODUCT = false;
layout(constant_id = 4) const bool EXCLUSIVE = false;
layout(constant_id = 5) const bool REVERSE = false;

void main() {
  int first = item_column() * count, slice = item_row();
  if (first >= dst.pixels || slice >= dst.slices) return;
  highp wide4 total = wide4(PRODUCT ? 1 : 0);
  for (int i = 0; i < count; i++) {
    int pixel = first + (REVERSE ? count - 1 - i : i);
    highp wide4 before = total, term = wide4(src_texel(pixel, slice));
    total = PRODUCT ? total * term : total + term;
    store_existing(pixel, slice, real4(EXCLUSIVE ? before : total));
  }
}
