#version 450
// Convolution of bytes by bytes, with sums in 32-bit integers. Only the finished sum is a float.

#define OWN_PARAMETERS int depth, group_inputs, group_outputs;
#define INTEGER_SUMS
#include "codes.glsl"
#include "tile.glsl"
#include "tile_place.glsl"

#define SUM4 ivec4

int totals[PIXELS];  // of each pixel's input bytes, which the weights' zero points multiply

void begin_sums() {
  [[unroll]] for (int p = 0; p < PIXELS; p++) totals[p] = 0;
}

void add_steps(inout ivec4 sums[PIXELS][SLICES], ivec2 sources[PIXELS], bool inside[PIXELS],
               int step, int codes) {
  int values[STEPS][PIXELS];
  [[unroll]] for (int i = 0; i < STEPS; i++) {
    ivec2 slice = slice_at(false, src, step + i * SPLIT);
    [[unroll]] for (int p = 0; p < PIXELS; p++) {
      values[i][p] = src_bytes(sources[p] + slice, inside[p]);
      if (ZEROS == 1) totals[p] += dot_bytes(values[i][p], 0x01010101);
    }
  }
  [[unroll]] for (int s = 0; s < SLICES; s++) {
    ivec4 words[STEPS];
    [[unroll]] for (int i = 0; i < STEPS; i++) {
      words[i] = weight_words[codes + i * SPLIT * SLICES + s];
    }
    [[unroll]] for (int p = 0; p < PIXELS; p++) {
      [[unroll]] for (int c = 0; c < 4; c++) {
        int sum = sums[p][s][c];
        [[unroll]] for (int i = 0; i < STEPS; i++) sum = dot_bytes(values[i][p], words[i][c]) + sum;
        sums[p][s][c] = sum;
      }
    }
  }
}

void end_sums(inout ivec4 sums[PIXELS][SLICES]) {
#if ZEROS
  [[unroll]] for (int s = 0; s < SLICES; s++) {
    ivec4 zeros = weight_zeros(tile_row() * SLICES + s);
    [[unroll]] for (int p = 0; p < PIXELS; p++) sums[p][s] -= zeros * totals[p];
  }
#endif
}

void finish_sum(ivec4 sum, int p, int s) {
  int slice = item_row() * SLICES + s;
  if (tile_holds(p, s)) finish(real_sum(sum, slice), tile_pixel(p), slice);
}

#include "codes_tile.glsl"
