#version 450
// A model's input, float32 in C order, to the kernels' layout.

#define SRC_PORT
#include "tensors.glsl"
#include "flat_index.glsl"

void main() {
  int pixel = item_column(), slice = item_row();
  if (pixel >= dst.pixels || slice >= dst.slices) return;
  ivec4 at = flat_indices(dst, pixel, slice);
  real4 value = real4(0);
  [[unroll]] for (int c = 0; c < 4; c++) {
    if (has_channels(dst, slice)[c]) value[c] = real(src_values[at[c]]);
  }
  store(texel_at(DST_IMAGE, dst, pixel, slice), value);
}
