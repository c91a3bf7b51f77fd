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

void add_step(inout ivec4 sums[PIXELS][SLICES], ivec2 sources[PIXELS], bool inside[PIXELS],
              int step, int codes) {
  int values[PIXELS];
  [[unroll]] for (int p = 0; p < PIXELS; p++) {
    values[p] = src_bytes(sources[p] + slice_at(false, src, step), inside[p]);
    if (ZEROS == 1) totals[p] += dot_bytes(values[p], 0x01010101);
  }
  [[unroll]] for (int s = 0; s < SLICES; s++) {
    ivec4 words = weight_words[codes + s];
    [[unroll]] for (int p = 0; p < PIXELS; p++) {
      [[unroll]] for (int c = 0; c < 4; c++) sums[p][s][c] += dot_bytes(values[p], words[c]);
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
  real4 value = real_sum(sum, tile_row() * SLICES + s);
  if (tile_holds(p, s)) finish(value, tile_pixel(p), slice);
}

#include "codes_tile.glsl"
