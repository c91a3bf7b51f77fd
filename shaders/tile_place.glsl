// Which outputs of a convolution this invocation's tile holds.

int tile_columns() { return (dst.pixels + PIXELS - 1) / PIXELS; }
int tile_rows() { return (dst.slices + SLICES - 1) / SLICES; }
bool tile_exists() { return item_column() < tile_columns() && item_row() < tile_rows(); }
int tile_row() { return SHARED == 1 ? min(item_row(), tile_rows() - 1) : item_row(); }

// An invocation's pixels are far apart, so that neighbouring invocations read neighbours.
int tile_pixel(int p) { return item_column() + p * tile_columns(); }

bool tile_holds(int p, int s) {
  return item_column() < tile_columns() && tile_pixel(p) < dst.pixels &&
         item_row() * SLICES + s < dst.slices;
}
