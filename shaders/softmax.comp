#version 450
// Softmax over the channels of each pixel. SPLIT invocations share a pixel's slices.

#include "tensors.glsl"

shared highp float largest_parts[GROUP];
shared highp float sum_parts[GROUP];

// The channels that fill up the last slice repeat its first, so they are never the largest.
real4 load_slice(int pixel, int slice) {
  real4 value = load_src(texel_at(SRC_IMAGE, src, pixel, slice));
  return mix(value.xxxx, value, has_channels(src, slice));
}

real4 powers(int pixel, int slice, real largest) {
  return mix(real4(0), exponential(load_slice(pixel, slice) - largest), has_channels(src, slice));
}

void main() {
  int pixel = min(item_column(), src.pixels - 1), part = item_part();

  real4 peaks = load_slice(pixel, 0);
  for (int s = part; s < src.slices; s += SPLIT) peaks = max(peaks, load_slice(pixel, s));
  real largest = max(max(peaks.x, peaks.y), max(peaks.z, peaks.w));
  largest_parts[gl_LocalInvocationID.x] = float(largest);
  barrier();
  for (int j = 0; j < SPLIT; j++) largest = max(largest, real(largest_parts[partner(j)]));

  highp vec4 sums = vec4(0);  // a half sum stops growing over many channels
  for (int s = part; s < src.slices; s += SPLIT) sums += vec4(powers(pixel, s, largest));
  sum_parts[gl_LocalInvocationID.x] = sums.x + sums.y + sums.z + sums.w;
  barrier();
  highp float sum = 0.0;
  for (int j = 0; j < SPLIT; j++) sum += sum_parts[partner(j)];

  if (item_column() >= src.pixels) return;
  for (int s = part; s < src.slices; s += SPLIT) {
    store(texel_at(DST_IMAGE, dst, pixel, s), real4(vec4(powers(pixel, s, largest)) / sum));
  }
}
