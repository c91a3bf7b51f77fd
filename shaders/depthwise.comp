#version 450
// Depthwise convolution. An invocation makes ROWS outputs, one above the other, and reads each
// COLUMN of inputs that they share once.

#define WEIGHTS
#define PARAMETERS highp float alpha, beta, last_alpha, last_beta;
#include "tensors.glsl"
#include "window.glsl"
#include "epilogue.glsl"

void main() {
  int column = item_column(), slice = item_row();
  int strips = (dst.height + ROWS - 1) / ROWS;
  int strip = quotient(column, dst.width), item = quotient(strip, strips);
  if (item >= dst.batch || slice >= dst.slices) return;
  ivec2 first = ivec2(column - strip * dst.width, (strip - item * strips) * ROWS);
  ivec2 start = window_start(first), source = slice_at(SRC_IMAGE == 1, src, slice);
  int weights = slice * (KERNEL_Y * KERNEL_X / 2 + 1);  // in pairs: the taps, then the bias

  real4 sums[ROWS];
  [[unroll]] for (int r = 0; r < ROWS; r++) sums[r] = real4(0);
  [[unroll]] for (int kx = 0; kx < KERNEL_X; kx++) {
    real4 values[COLUMN];
    [[unroll]] for (int y = 0; y < COLUMN; y++) {
      ivec2 at = start + ivec2(kx * DILATION_X, y);
      values[y] = mix(real4(0), src_load(source + src_tap(at, item)), bvec4(inside_src(at)));
    }
    [[unroll]] for (int ky = 0; ky < KERNEL_Y; ky++) {
      real4 weight = load_weight(weights, ky * KERNEL_X + kx);
      [[unroll]] for (int r = 0; r < ROWS; r++) {
        sums[r] = fma(weight, values[r * STRIDE_Y + ky * DILATION_Y], sums[r]);
      }
    }
  }

  real4 bias = load_weight(weights, KERNEL_Y * KERNEL_X);
  [[unroll]] for (int r = 0; r < ROWS; r++) {
    int pixel = (item * dst.height + first.y + r) * dst.width + first.x;
    if (first.y + r < dst.height) finish(sums[r] + bias, pixel, slice);
  }
}
