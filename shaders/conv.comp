#version 450
// Convolution as a matrix product. An invocation keeps PIXELS by SLICES outputs in registers.
// With SHARED, SPLIT invocations each sum some of the input slices, and then add their parts.

#define WEIGHTS
#define PARAMETERS \
  highp float alpha, beta, last_alpha, last_beta; \
  int depth, group_inputs, group_outputs;
#include "tensors.glsl"
#include "window.glsl"
#include "epilogue.glsl"

layout(constant_id = 13) const bool POINTWISE = false;
layout(constant_id = 14) const bool GROUPED = false;

#if SHARED
shared vec4 parts[PIXELS * SLICES][GROUP];
#endif

void main() {
  int columns = (dst.pixels + PIXELS - 1) / PIXELS, tiles = (dst.slices + SLICES - 1) / SLICES;
  int column = item_column(), tile = item_row(), part = item_part();
  bool idle = column >= columns || tile >= tiles;
#if SHARED
  tile = min(tile, tiles - 1);  // idle invocations stay: every one must reach the barrier
#else
  if (idle) return;
#endif

  // An invocation's pixels are `columns` apart, so neighbouring invocations read neighbours.
  int pixels[PIXELS];
  ivec3 starts[PIXELS];
  real4 sums[PIXELS][SLICES];
  [[unroll]] for (int p = 0; p < PIXELS; p++) {
    pixels[p] = min(column + p * columns, dst.pixels - 1);
    ivec3 at = position(dst, pixels[p]);
    starts[p] = ivec3(window_start(at.xy), at.z);
    [[unroll]] for (int s = 0; s < SLICES; s++) sums[p][s] = real4(0);
  }

  int first_slice = 0;
  if (GROUPED) {
    int first_channel = quotient(4 * SLICES * tile, group_outputs) * group_inputs;
    first_slice = min(first_channel >> 2, src.slices - depth);
  }
  int tap_weights = depth * 2 * SLICES;  // in pairs
  int tile_weights = tile * (KERNEL_Y * KERNEL_X * tap_weights + (SLICES + 1) / 2);

  [[dont_unroll]] for (int tap = 0; tap < KERNEL_Y * KERNEL_X; tap++) {
    int ky = quotient(tap, KERNEL_X), kx = tap - ky * KERNEL_X;
    ivec2 sources[PIXELS];
    bool inside[PIXELS];
    [[unroll]] for (int p = 0; p < PIXELS; p++) {
      ivec2 at = starts[p].xy + ivec2(kx * DILATION_X, ky * DILATION_Y);
      inside[p] = POINTWISE || inside_src(at);
      sources[p] = POINTWISE ? pixel_at(SRC_IMAGE == 1, src, pixels[p]) : src_tap(at, starts[p].z);
    }
    for (int k = part; k < depth; k += SPLIT) {
      ivec2 slice = slice_at(SRC_IMAGE == 1, src, first_slice + k);
      real4 values[PIXELS];
      [[unroll]] for (int p = 0; p < PIXELS; p++) {
        values[p] = mix(real4(0), src_load(sources[p] + slice), bvec4(inside[p]));
      }
      int weights = tile_weights + tap * tap_weights + k * 2 * SLICES;
      [[unroll]] for (int s = 0; s < SLICES; s++) {
        [[unroll]] for (int c = 0; c < 4; c++) {
          real4 weight = load_weight(weights, c * SLICES + s);
          [[unroll]] for (int p = 0; p < PIXELS; p++) {
            sums[p][s] = fma(weight, real4(values[p][c]), sums[p][s]);
          }
        }
      }
    }
  }

  int biases = tile_weights + KERNEL_Y * KERNEL_X * tap_weights;
#if SHARED
  [[unroll]] for (int i = 0; i < PIXELS * SLICES; i++) {
    parts[i][gl_LocalInvocationID.x] = vec4(sums[i / SLICES][i % SLICES]);
  }
  barrier();
  for (int i = part; i < PIXELS * SLICES; i += SPLIT) {
    int s = i % SLICES, pixel = column + i / SLICES * columns, slice = tile * SLICES + s;
    if (idle || pixel >= dst.pixels || slice >= dst.slices) continue;
    real4 bias = load_weight(biases, s), sum = real4(0);
    for (int j = 0; j < SPLIT; j++) sum += real4(parts[i][partner(j)]);
    finish(sum + bias, pixel, slice);
  }
#else
  [[unroll]] for (int s = 0; s < SLICES; s++) {
    real4 bias = load_weight(biases, s);
    [[unroll]] for (int p = 0; p < PIXELS; p++) {
      int pixel = column + p * columns, slice = tile * SLICES + s;
      if (pixel < dst.pixels && slice < dst.slices) finish(sums[p][s] + bias, pixel, slice);
    }
  }
#endif
}
