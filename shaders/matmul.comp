#version 450
// A batch of matrix products, src times other. A row is a pixel, and its columns are channels.
// An invocation makes four columns of ROWS rows. An operand's stride is 0 if it is one matrix.

#define PARAMETERS int height, src_stride, other_stride;
#include "tensors.glsl"

void main() {
  int strips = (height + ROWS - 1) / ROWS, slice = item_row();
  int item = quotient(item_column(), strips), first = item_column() - item * strips;
  if (item * height >= dst.pixels || slice >= dst.slices) return;

  // Its rows are `strips` apart, so neighbouring invocations read neighbours.
  ivec2 rows[ROWS];
  real4 sums[ROWS];
  [[unroll]] for (int r = 0; r < ROWS; r++) {
    int row = min(first + r * strips, height - 1);
    rows[r] = pixel_at(SRC_IMAGE == 1, src, item * src_stride + row);
    sums[r] = real4(0);
  }
  for (int k = 0; k < src.slices; k++) {
    real4 right[4];
    [[unroll]] for (int c = 0; c < 4; c++) {
      int row = item * other_stride + min(4 * k + c, src.channels - 1);
      right[c] = mix(real4(0), other_texel(row, slice), bvec4(4 * k + c < src.channels));
    }
    [[unroll]] for (int r = 0; r < ROWS; r++) {
      real4 left = src_load(rows[r] + slice_at(SRC_IMAGE == 1, src, k));
      [[unroll]] for (int c = 0; c < 4; c++) sums[r] = fma(right[c], real4(left[c]), sums[r]);
    }
  }
  [[unroll]] for (int r = 0; r < ROWS; r++) {
    int row = first + r * strips;
    if (row < height) store_existing(item * height + row, slice, sums[r]);
  }
}
