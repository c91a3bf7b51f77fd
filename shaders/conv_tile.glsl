// A tile of a convolution's outputs. The kernel defines TAPS, and has a parameter `depth`: the
// input slices that a tile reads. Its weights are [tap][input channel][output channel], then biases.

#include "epilogue.glsl"
#include "tile.glsl"
#include "tile_place.glsl"

// Where the weights for one tap and input slice start, in pairs.
int weights_at(int tap, int k) {
  int tile_size = TAPS * depth * 2 * SLICES + (SLICES + 1) / 2;
  return tile_row() * tile_size + (tap * depth + k) * 2 * SLICES;
}

void add_products(inout real4 sums[PIXELS][SLICES], real4 values[PIXELS], int weights) {
  [[unroll]] for (int s = 0; s < SLICES; s++) {
    [[unroll]] for (int c = 0; c < 4; c++) {
      add_terms(sums, values, c, s, load_weight(weights, c * SLICES + s));
    }
  }
}

void finish_sum(real4 sum, int p, int s) {
  int pixel = tile_pixel(p), slice = item_row() * SLICES + s;
  real4 bias = load_weight(weights_at(TAPS, 0), s);
  if (item_column() < tile_columns() && pixel < dst.pixels && slice < dst.slices) {
    finish(sum + bias, pixel, slice);
  }
}
