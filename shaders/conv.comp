#version 450
// Convolution as a matrix product. With GATED, each input channel is first scaled by `other`.

#define WEIGHTS
#define PARAMETERS \
  highp float alpha, beta, last_alpha, last_beta; \
  int depth, group_inputs, group_outputs;
#define TAPS (KERNEL_Y * KERNEL_X)
#include "tensors.glsl"
#include "window.glsl"
#include "conv_tile.glsl"

layout(constant_id = 13) const bool POINTWISE = false;
layout(constant_id = 14) const bool GROUPED = false;

void main() {
  if (SHARED == 0 && !tile_exists()) return;
  int pixels[PIXELS];
  ivec3 starts[PIXELS];
  [[unroll]] for (int p = 0; p < PIXELS; p++) {
    pixels[p] = min(tile_pixel(p), dst.pixels - 1);
    ivec3 at = position(dst, pixels[p]);
    starts[p] = ivec3(window_start(at.xy), at.z);
  }

  int first_slice = 0, weights = weights_at(0, 0);
  if (GROUPED) {
    int first_channel = quotient(4 * SLICES * tile_row(), group_outputs) * group_inputs;
    first_slice = min(first_channel >> 2, src.slices - depth);
  }

  real4 sums[PIXELS][SLICES];
  clear_tile(sums);
  [[dont_unroll]] for (int tap = 0; tap < TAPS; tap++) {
    int ky = quotient(tap, KERNEL_X), kx = tap - ky * KERNEL_X;
    ivec2 sources[PIXELS];
    bool inside[PIXELS];
    [[unroll]] for (int p = 0; p < PIXELS; p++) {
      ivec2 at = starts[p].xy + ivec2(kx * DILATION_X, ky * DILATION_Y);
      inside[p] = POINTWISE || inside_src(at);
      sources[p] = POINTWISE ? pixel_at(SRC_IMAGE == 1, src, pixels[p]) : src_tap(at, starts[p].z);
    }
    for (int k = item_part(); k < depth; k += SPLIT) {
      ivec2 slice = slice_at(SRC_IMAGE == 1, src, first_slice + k);
      real4 values[PIXELS];
      [[unroll]] for (int p = 0; p < PIXELS; p++) {
        values[p] = mix(real4(0), src_load(sources[p] + slice), bvec4(inside[p]));
#ifdef GATED
        values[p] *= other_texel(0, k);
#endif
      }
      add_products(sums, values, weights + (tap * depth + k) * 2 * SLICES);
    }
  }
  finish_tile(sums);
}
