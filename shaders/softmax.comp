#version 450
// Softmax, or its logarithm, over the channels of each pixel.

#include "tensors.glsl"
#include "functions.glsl"
#include "rows.glsl"

layout(constant_id = 3) const bool LOGARITHM = false;

void main() {
  int part = item_part();
  real first = src_texel(row_pixel(), 0).x;
  real4 peaks = real4(first);
  for (int s = part; s < src.slices; s += SPLIT) peaks = max(peaks, row_slice(s, first));
  real largest = row_largest(peaks);

  // The largest counts as 1. For the logarithm it is kept apart, or it would swallow a tiny rest.
  highp vec4 sums = vec4(0), ties = vec4(0);
  for (int s = part; s < src.slices; s += SPLIT) {
    real4 below = row_slice(s, first) - largest;
    highp vec4 powers = vec4(mix(real4(0), exponential(below), has_channels(src, s)));
    highp vec4 apart = LOGARITHM ? mix(vec4(0), powers, equal(below, real4(0))) : vec4(0);
    sums += powers - apart;
    ties += apart;
  }
  highp float sum = row_sum(sums);
  if (LOGARITHM) sum = log1p(vec4(sum + max(row_sum(ties) - 1.0, 0.0))).x;

  if (!row_exists()) return;
  for (int s = part; s < src.slices; s += SPLIT) {
    real4 below = row_slice(s, first) - largest;
    real4 value = LOGARITHM ? below - real(sum) : real4(vec4(exponential(below)) / sum);
    store_texel(row_pixel(), s, value);
  }
}
