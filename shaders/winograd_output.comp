#version 450
// Winograd's output transform: the 16 places of a pixel of src give 2x2 pixels of dst.

#define WEIGHTS
#define PARAMETERS highp float alpha, beta, last_alpha, last_beta;
#include "tensors.glsl"
#include "epilogue.glsl"

void main() {
  int pixel = item_column(), slice = item_row();
  if (pixel >= src.pixels || slice >= dst.slices) return;

  real4 v[4][2];
  [[unroll]] for (int y = 0; y < 4; y++) {
    real4 m[4];
    [[unroll]] for (int x = 0; x < 4; x++) {
      m[x] = src_texel(pixel, (4 * y + x) * (src.slices >> 4) + slice);
    }
    v[y][0] = m[0] + m[1] + m[2];
    v[y][1] = m[1] - m[2] - m[3];
  }

  ivec3 at = position(src, pixel);
  real4 bias = load_weight(0, slice);
  [[unroll]] for (int i = 0; i < 4; i++) {
    int x = i & 1, column = 2 * at.x + x, row = 2 * at.y + (i >> 1);
    real4 sum = i < 2 ? v[0][x] + v[1][x] + v[2][x] : v[1][x] - v[2][x] - v[3][x];
    if (column < dst.width && row < dst.height) {
      finish(sum + bias, (at.z * dst.height + row) * dst.width + column, slice);
    }
  }
}
