#version 450
// A batch of matrix products: src, scaled, times other. A matrix's rows are pixels and its columns
// are channels, wherever in a larger tensor they lie; with TRANSPOSED, other's are the reverse.

struct Place {
  ivec2 first, outer, inner;  // the pixel and slice of the first matrix, and along each batch axis
  int stride;                 // in pixels, between two rows
};

#define PARAMETERS \
  Place dst_place, src_place, other_place; \
  int matrices, inner_count, height, width, terms; \
  highp float scale;
#include "tensors.glsl"
#include "tile.glsl"

layout(constant_id = 3) const bool TRANSPOSED = false;
layout(constant_id = 4) const bool RAGGED = false;  // the terms do not fill their last slice
layout(constant_id = 5) const bool SCALED = false;

int strips() { return (height + PIXELS - 1) / PIXELS; }
int matrix() { return quotient(item_column(), strips()); }
int last_slice() { return (width - 1) >> 2; }

// An invocation's rows are far apart, so that neighbouring invocations read neighbours.
int tile_row(int p) { return item_column() - matrix() * strips() + p * strips(); }

ivec2 corner(Place place) {
  int index = min(matrix(), matrices - 1), outer = quotient(index, inner_count);
  return place.first + outer * place.outer + (index - outer * inner_count) * place.inner;
}

void finish_sum(real4 sum, int p, int s) {
  int row = tile_row(p), slice = item_row() * SLICES + s;
  if (matrix() >= matrices || row >= height || slice > last_slice()) return;
  ivec2 at = corner(dst_place);
  store_existing(at.x + row * dst_place.stride, at.y + slice, sum);
}

void main() {
  if (SHARED == 0 && (matrix() >= matrices || item_row() * SLICES > last_slice())) return;
  ivec2 left = corner(src_place), right = corner(other_place), rows[PIXELS];
  [[unroll]] for (int p = 0; p < PIXELS; p++) {
    int row = min(tile_row(p), height - 1);
    rows[p] = pixel_at(SRC_IMAGE == 1, src, left.x + row * src_place.stride);
  }

  real4 sums[PIXELS][SLICES];
  clear_tile(sums);
  for (int k = item_part(); 4 * k < terms; k += SPLIT) {
    bvec4 exists = RAGGED ? lessThan(4 * k + ivec4(0, 1, 2, 3), ivec4(terms)) : bvec4(true);
    real4 values[PIXELS];
    [[unroll]] for (int p = 0; p < PIXELS; p++) {
      values[p] = src_load(rows[p] + slice_at(SRC_IMAGE == 1, src, left.y + k));
      if (SCALED) values[p] *= real(scale);
    }
    [[unroll]] for (int s = 0; s < SLICES; s++) {
      int slice = min(item_row() * SLICES + s, last_slice());
      real4 block[4];
      [[unroll]] for (int i = 0; i < 4; i++) {
        int row = TRANSPOSED ? min(4 * slice + i, width - 1) : min(4 * k + i, terms - 1);
        block[i] = other_texel(right.x + row * other_place.stride, right.y + (TRANSPOSED ? k : slice));
      }
      [[unroll]] for (int c = 0; c < 4; c++) {
        real4 factor =
            TRANSPOSED ? real4(block[0][c], block[1][c], block[2][c], block[3][c]) : block[c];
        add_terms(sums, values, c, s, mix(real4(0), factor, bvec4(exists[c])));
      }
    }
  }
  finish_tile(sums);
}
