#version 450
// Floats to integer codes, codes to floats, or one and then the other. `other` holds the scales
// and `third` the zero points. It always runs in fp32.

#define PARAMETERS ivec4 axes[5]; highp float lowest, highest;
#include "tensors.glsl"
#include "broadcast.glsl"

// Numbered as in backend/ops/quantize.py.
const int TO_CODES = 1, TO_FLOATS = 2;
layout(constant_id = 4) const int DIRECTION = 0;

real4 spread(Shape shape, real4 value) { return shape.channels == 1 ? value.xxxx : value; }

void main() {
  int pixel = item_column(), slice = item_row();
  if (pixel >= dst.pixels || slice >= dst.slices) return;
  ivec3 pixels = operand_pixels(pixel);
  real4 value = src_texel(pixels.x, slice);
  real4 scale = spread(other, other_texel(pixels.y, min(slice, other.slices - 1)));
  real4 zero = spread(third, third_texel(pixels.z, min(slice, third.slices - 1)));
  if (DIRECTION != TO_FLOATS) {
    value = clamp(roundEven(value / scale) + zero, real(lowest), real(highest));
  }
  if (DIRECTION != TO_CODES) value = (value - zero) * scale;
  store_existing(pixel, slice, value);
}
