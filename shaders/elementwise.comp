#version 450
// An operation on src and other, if there is one, and then an activation.

#define PARAMETERS highp float alpha, beta;
#include "tensors.glsl"
#include "activation.glsl"

// Numbered as in backend/ops/elementwise.py.
const int ADD = 1, SUB = 2, MUL = 3, DIV = 4;

layout(constant_id = 3) const int OPERATION = 0;
layout(constant_id = 4) const int ACTIVATION = 0;
layout(constant_id = 5) const bool SRC_BROADCAST = false;
layout(constant_id = 6) const bool OTHER_BROADCAST = false;

// Each side of an operand is the output's or 1, so clamping broadcasts it.
ivec2 operand_at(bool image, bool broadcast, Shape shape, int pixel, int slice) {
  if (!broadcast) return texel_at(image, shape, pixel, slice);
  ivec3 at = min(position(dst, pixel), ivec3(shape.width, shape.height, shape.batch) - 1);
  return pixel_at(image, shape, at.z * shape.height + at.y, at.x) +
         slice_at(image, shape, min(slice, shape.slices - 1));
}

real4 spread(bool broadcast, Shape shape, real4 value) {
  return broadcast && shape.channels == 1 ? value.xxxx : value;
}

void main() {
  int pixel = item_column(), slice = item_row();
  if (pixel >= dst.pixels || slice >= dst.slices) return;
  real4 value = load_src(operand_at(SRC_IMAGE, SRC_BROADCAST, src, pixel, slice));
  value = spread(SRC_BROADCAST, src, value);
#ifdef OTHER
  real4 operand = load_other(operand_at(OTHER_IMAGE, OTHER_BROADCAST, other, pixel, slice));
  operand = spread(OTHER_BROADCAST, other, operand);
  if (OPERATION == ADD) value += operand;
  if (OPERATION == SUB) value -= operand;
  if (OPERATION == MUL) value *= operand;
  if (OPERATION == DIV) value /= operand;
#endif
  value = activate(ACTIVATION, value, real(alpha), real(beta));
  // Missing channels may hold 0 / 0 by now, which a convolution would spread to real ones.
  store(texel_at(DST_IMAGE, dst, pixel, slice), mix(real4(0), value, has_channels(dst, slice)));
}
