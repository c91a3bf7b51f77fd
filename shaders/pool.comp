#version 450
// Max or average pooling. An average counts the taps inside the box, which may take in padding.

#define PARAMETERS ivec2 box_start, box_end;
#include "tensors.glsl"
#include "window.glsl"

layout(constant_id = 11) const bool AVERAGE = false;

#ifdef PRECISION_FP32
const float LOWEST = -3.402823466e38;
#else
const float LOWEST = -65504.0;
#endif

void main() {
  int pixel = item_column(), slice = item_row();
  if (pixel >= dst.pixels || slice >= dst.slices) return;
  ivec3 at = position(dst, pixel);
  ivec2 start = window_start(at.xy), source = slice_at(SRC_IMAGE == 1, src, slice);

  real4 largest = real4(LOWEST);
  highp vec4 sum = vec4(0);  // a half sum stops growing in a large window
  int count = 0;
  for (int ky = 0; ky < KERNEL_Y; ky++) {
    for (int kx = 0; kx < KERNEL_X; kx++) {
      ivec2 tap = start + ivec2(kx * DILATION_X, ky * DILATION_Y);
      real4 value = src_load(source + src_tap(tap, at.z));
      bvec4 inside = bvec4(inside_src(tap));
      largest = mix(largest, max(largest, value), inside);
      sum += vec4(mix(real4(0), value, inside));
      count += int(all(greaterThanEqual(tap, box_start)) && all(lessThan(tap, box_end)));
    }
  }
  store_texel(pixel, slice, AVERAGE ? real4(sum / max(count, 1)) : largest);
}
