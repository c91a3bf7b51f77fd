#version 450
// Brings each pixel's channels to a variance of 1, then scales and shifts each. The statistics
// are highp, since squares overflow half at 256.

#define WEIGHTS
#define PARAMETERS highp float epsilon;
#include "tensors.glsl"
#include "rows.glsl"

layout(constant_id = 3) const bool CENTRED = true;

highp vec4 deviation(int slice, highp float mean) {
  highp vec4 values = vec4(src_texel(row_pixel(), slice));
  return mix(vec4(0), values - mean, has_channels(src, slice));
}

void main() {
  int part = item_part();
  highp float mean = 0.0, count = float(src.channels);
  highp vec4 sums = vec4(0), squares = vec4(0);
  if (CENTRED) {
    for (int s = part; s < src.slices; s += SPLIT) sums += deviation(s, 0.0);
    mean = row_sum(sums) / count;
  }
  for (int s = part; s < src.slices; s += SPLIT) {
    highp vec4 away = deviation(s, mean);
    squares += away * away;
  }
  highp float factor = inversesqrt(row_sum(squares) / count + epsilon);

  if (!row_exists()) return;
  for (int s = part; s < src.slices; s += SPLIT) {
    real4 normal = real4(deviation(s, mean) * factor);
    store_texel(row_pixel(), s, fma(normal, load_weight(s, 0), load_weight(s, 1)));
  }
}
