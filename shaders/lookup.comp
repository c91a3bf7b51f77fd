#version 450
// The rows of a table at the indices in src. The weights are the table's codes in C order, then a
// scale and a zero point for each block of them. It always runs in fp32.

#define PARAMETERS int rows, width, block_height, block_width, blocks_across, scales_at, zeros_at;
#include "tensors.glsl"

layout(constant_id = 3) const int BITS = 8;
layout(binding = WEIGHTS_BINDING) restrict readonly buffer Weights { int words[]; };

int code(int first_texel, int index, int bits) {
  int word = quotient(index, 32 / bits);
  return bitfieldExtract(words[4 * first_texel + word], (index - word * (32 / bits)) * bits, bits);
}

real moved_element(int index) {
  int entry = quotient(index, width), column = index - entry * width, row = src_integer(entry);
  // Clamped, so that a bad index cannot read outside the table.
  row = clamp(row < 0 ? row + rows : row, 0, rows - 1);
  int block = quotient(row, block_height) * blocks_across + quotient(column, block_width);
  int steps = code(0, row * width + column, BITS) - code(zeros_at, block, 8);
  return real(float(steps) * intBitsToFloat(words[4 * scales_at + block]));
}

const bool WHOLE_TEXELS = false;
real4 moved_texel(int index) { return real4(0); }

#include "moving.glsl"
