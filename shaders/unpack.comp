#version 450
// A tensor to a model's output, float32 in C order.

#define DST_PORT
#include "tensors.glsl"
#include "flat_index.glsl"

void main() {
  int pixel = item_column(), slice = item_row();
  if (pixel >= src.pixels || slice >= src.slices) return;
  ivec4 at = flat_indices(src, pixel, slice);
  real4 value = load_src(texel_at(SRC_IMAGE, src, pixel, slice));
  [[unroll]] for (int c = 0; c < 4; c++) {
    if (has_channels(src, slice)[c]) dst_values[at[c]] = float(value[c]);
  }
}
