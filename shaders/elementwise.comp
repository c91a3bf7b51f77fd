#version 450
// An operation on up to three operands, and then an activation.

#define PARAMETERS ivec4 axes[5]; highp float alpha, beta;
#include "tensors.glsl"
#include "broadcast.glsl"
#ifndef PRECISION_INT
#include "activation.glsl"
#endif
#include "operations.glsl"

layout(constant_id = 4) const int OPERATION = 0;
layout(constant_id = 5) const int ACTIVATION = 0;

// An operand with one channel gives it to all.
real4 spread(Shape shape, real4 value) { return shape.channels == 1 ? value.xxxx : value; }

void main() {
  int pixel = item_column(), slice = item_row();
  if (pixel >= dst.pixels || slice >= dst.slices) return;
  ivec3 pixels = operand_pixels(pixel);
  real4 a = spread(src, src_texel(pixels.x, min(slice, src.slices - 1))), b = a, c = a;
#ifdef OTHER
  b = spread(other, other_texel(pixels.y, min(slice, other.slices - 1)));
#endif
#ifdef THIRD
  c = spread(third, third_texel(pixels.z, min(slice, third.slices - 1)));
#endif
  real4 value = operate(OPERATION, a, b, c);
#ifndef PRECISION_INT
  value = activate(ACTIVATION, value, real(alpha), real(beta));
#endif
  store_existing(pixel, slice, value);
}
