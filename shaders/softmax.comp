#version 450
// Softmax, or its logarithm, over the channels of each pixel. `other` is a mask, added first.

#define PARAMETERS ivec4 axes[5];
#include "tensors.glsl"
#include "broadcast.glsl"
#include "functions.glsl"
#include "rows.glsl"

layout(constant_id = 4) const bool LOGARITHM = false;

real4 masked(int slice) {
  real4 value = src_texel(row_pixel(), slice);
#ifdef OTHER
  value += other_texel(operand_pixels(row_pixel()).y, slice);
#endif
  return value;
}

real4 logits(int slice, real missing) {
  return mix(real4(missing), masked(slice), has_channels(src, slice));
}

void main() {
  int part = item_part();
  real first = masked(0).x;
  real4 peaks = real4(first);
  for (int s = part; s < src.slices; s += SPLIT) peaks = max(peaks, logits(s, first));
  real largest = row_largest(peaks);

  // The largest counts as 1. For the logarithm it is kept apart, or it would swallow a tiny rest.
  highp vec4 sums = vec4(0), ties = vec4(0);
  for (int s = part; s < src.slices; s += SPLIT) {
    real4 below = logits(s, first) - largest;
    highp vec4 powers = vec4(mix(real4(0), exponential(below), has_channels(src, s)));
    highp vec4 apart = LOGARITHM ? mix(vec4(0), powers, equal(below, real4(0))) : vec4(0);
    sums += powers - apart;
    ties += apart;
  }
  highp float sum = row_sum(sums);
  if (LOGARITHM) sum = log1p(vec4(sum + max(row_sum(ties) - 1.0, 0.0))).x;

  if (!row_exists()) return;
  for (int s = part; s < src.slices; s += SPLIT) {
    real4 below = logits(s, first) - largest;
    real4 value = LOGARITHM ? below - real(sum) : real4(vec4(exponential(below)) / sum);
    store_texel(row_pixel(), s, value);
  }
}
