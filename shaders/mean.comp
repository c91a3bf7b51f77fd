#version 450
// The mean of each run of `area` pixels. A column is a run; SPLIT invocations share its pixels.

#define PARAMETERS int area;
#include "tensors.glsl"

const int PIXELS_A_STEP = 4;

shared highp vec4 parts[GROUP];

void main() {
  int item = item_column(), slice = min(item_row(), src.slices - 1), part = item_part();

  // Each step is summed at the variant's precision, scaled so that it cannot overflow (`precise`
  // keeps the scaling first). The total is highp: in half it would stop growing on a large image.
  highp vec4 total = vec4(0);
  for (int first = part; first < area; first += PIXELS_A_STEP * SPLIT) {
    precise real4 step_mean = real4(0);
    [[unroll]] for (int i = 0; i < PIXELS_A_STEP; i++) {
      int pixel = first + i * SPLIT;
      real4 value = src_texel(item * area + min(pixel, area - 1), slice);
      step_mean += mix(real4(0), value, bvec4(pixel < area)) * real(1.0 / PIXELS_A_STEP);
    }
    total += vec4(step_mean);
  }

  parts[gl_LocalInvocationID.x] = total;
  barrier();
  if (part > 0 || item_row() >= src.slices) return;
  for (int j = 1; j < SPLIT; j++) total += parts[partner(j)];
  store_texel(item, slice, real4(total * PIXELS_A_STEP / area));
}
