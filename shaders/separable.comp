#version 450
// A depthwise convolution and the 1x1 convolution after it, with no tensor in between. The window
// is the depthwise one's. Its taps and biases follow the other's weights, from pair `filters` on.

#define WEIGHTS
#define PARAMETERS \
  highp float alpha, beta, last_alpha, last_beta; \
  int depth, filters; \
  highp float filter_alpha, filter_beta;
#define TAPS 1
#include "tensors.glsl"
#include "window.glsl"
#include "conv_tile.glsl"

layout(constant_id = 13) const int FILTER_ACTIVATION = 0;

void main() {
  if (SHARED == 0 && !tile_exists()) return;
  ivec3 starts[PIXELS];
  [[unroll]] for (int p = 0; p < PIXELS; p++) {
    ivec3 at = position(dst, min(tile_pixel(p), dst.pixels - 1));
    starts[p] = ivec3(window_start(at.xy), at.z);
  }

  int weights = weights_at(0, 0);
  real4 sums[PIXELS][SLICES];
  clear_tile(sums);
  for (int k = item_part(); k < depth; k += SPLIT) {
    ivec2 slice = slice_at(SRC_IMAGE == 1, src, k);
    int taps = filters + k * (KERNEL_Y * KERNEL_X / 2 + 1);
    real4 values[PIXELS];
    [[unroll]] for (int p = 0; p < PIXELS; p++) values[p] = real4(0);
    [[unroll]] for (int ky = 0; ky < KERNEL_Y; ky++) {
      [[unroll]] for (int kx = 0; kx < KERNEL_X; kx++) {
        real4 weight = load_weight(taps, ky * KERNEL_X + kx);
        [[unroll]] for (int p = 0; p < PIXELS; p++) {
          ivec2 at = starts[p].xy + ivec2(kx * DILATION_X, ky * DILATION_Y);
          real4 value = src_load(slice + src_tap(at, starts[p].z));
          values[p] = fma(weight, mix(real4(0), value, bvec4(inside_src(at))), values[p]);
        }
      }
    }
    real4 bias = load_weight(taps, KERNEL_Y * KERNEL_X);
    [[unroll]] for (int p = 0; p < PIXELS; p++) {
      values[p] =
          activate(FILTER_ACTIVATION, values[p] + bias, real(filter_alpha), real(filter_beta));
    }
    add_products(sums, values, weights + k * 2 * SLICES);
  }
  finish_tile(sums);
}
