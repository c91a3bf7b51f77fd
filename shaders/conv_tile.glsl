// A tile of a convolution's outputs. The kernel defines TAPS, and has a parameter `depth`: the
// input slices that a tile reads. Its weights are [tap][input channel][output channel], then biases.

#include "epilogue.glsl"
#include "tile.glsl"

int tile_columns() { return (dst.pixels + PIXELS - 1) / PIXELS; }
int tile_rows() { return (dst.slices + SLICES - 1) / SLICES; }
bool tile_exists() { return item_column() < tile_columns() && item_row() < tile_rows(); }
int tile_row() { return SHARED == 1 ? min(item_row(), tile_rows() - 1) : item_row(); }

// An invocation's pixels are far apart, so that neighbouring invocations read neighbours.
int tile_pixel(int p) { return item_column() + p * tile_columns(); }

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
