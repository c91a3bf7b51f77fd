#version 450
// The lowest and the highest of a tensor's values and zero. A column is a share of the texels, and
// SPLIT invocations work on it. A second use, on the shares' results, gives the scale or the zero
// point that spreads them over 256 codes. It always runs in fp32.

#include "tensors.glsl"

// Numbered as in backend/ops/dynamic_quantize.py.
const int SHARES = 0, SCALE = 1, ZERO = 2;
layout(constant_id = 3) const int RESULT = 0;

shared highp vec2 parts[GROUP];

void main() {
  int texels = src.slices * src.pixels;
  real4 low = real4(0), high = real4(0);
  for (int i = item_column() * SPLIT + item_part(); i < texels; i += dst.pixels * SPLIT) {
    int slice = quotient(i, src.pixels);
    real4 values = src_texel(i - slice * src.pixels, slice);
    values = mix(real4(0), values, has_channels(src, slice));
    low = min(low, values);
    high = max(high, values);
  }
  highp vec2 lows = vec2(min(low.xy, low.zw)), highs = vec2(max(high.xy, high.zw));
  highp vec2 found = vec2(min(lows.x, lows.y), max(highs.x, highs.y));
  parts[gl_LocalInvocationID.x] = found;
  barrier();
  if (item_part() > 0) return;
  for (int j = 1; j < SPLIT; j++) {
    found = vec2(min(found.x, parts[j].x), max(found.y, parts[j].y));
  }
  highp float scale = found.y > found.x ? (found.y - found.x) / 255.0 : 1.0;
  if (RESULT == SCALE) found = vec2(scale, 0);
  if (RESULT == ZERO) found = vec2(min(roundEven(-found.x / scale), 255.0), 0);
  store_texel(item_column(), 0, real4(found, 0, 0));
}
