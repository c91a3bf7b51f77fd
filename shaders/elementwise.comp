#version 450
// An operation on up to three operands, and then an activation. Each of `axes`, from the last,
// is a size and then each operand's stride in pixels, which is 0 where it is broadcast.

#define PARAMETERS ivec4 axes[5]; highp float alpha, beta;
#include "tensors.glsl"
#ifndef PRECISION_INT
#include "activation.glsl"
#endif
#include "operations.glsl"

layout(constant_id = 3) const int OPERATION = 0;
layout(constant_id = 4) const int ACTIVATION = 0;
layout(constant_id = 5) const int RANK = 1;

ivec3 operand_pixels(int pixel) {
  ivec3 pixels = ivec3(0);
  [[unroll]] for (int a = 0; a < 5; a++) {
    if (a < RANK) {
      int rest = a == RANK - 1 ? 0 : quotient(pixel, axes[a].x);
      pixels += (pixel - rest * axes[a].x) * axes[a].yzw;
      pixel = rest;
    }
  }
  return pixels;
}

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
