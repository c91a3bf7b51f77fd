// The main function of a convolution on codes. A tile's codes are [tap][step][output channel], a
// word each. A step is the input slices that fill a word, and there are `depth` steps. The kernel
// defines these first:
//
//   begin_sums()
//   add_steps(sums, sources, inside, step, codes)   adds a tap's STEPS steps, which are SPLIT apart
//   end_sums(sums)                                  before the parts of a split sum are added up

layout(constant_id = 13) const bool POINTWISE = false;
layout(constant_id = 14) const bool GROUPED = false;

int pixels[PIXELS];
ivec3 starts[PIXELS];

void add_tap(inout SUM4 sums[PIXELS][SLICES], int ky, int kx, int first_slice) {
  ivec2 sources[PIXELS];
  bool inside[PIXELS];
  [[unroll]] for (int p = 0; p < PIXELS; p++) {
    ivec2 at = starts[p].xy + ivec2(kx * DILATION_X, ky * DILATION_Y);
    inside[p] = POINTWISE || inside_src(at);
    sources[p] = POINTWISE ? pixel_at(SRC_IMAGE == 1, src, pixels[p]) : src_tap(at, starts[p].z);
  }
  int tap = (tile_row() * KERNEL_Y + ky) * KERNEL_X + kx;
#if ONE_STEP
  add_steps(sums, sources, inside, first_slice, tap * SLICES);
#else
  for (int k = item_part(); k < depth; k += STEPS * SPLIT) {
    add_steps(sums, sources, inside, first_slice + k, (tap * depth + k) * SLICES);
  }
#endif
}

void main() {
  if (SHARED == 0 && !tile_exists()) return;
  [[unroll]] for (int p = 0; p < PIXELS; p++) {
    pixels[p] = min(tile_pixel(p), dst.pixels - 1);
    ivec3 at = position(dst, pixels[p]);
    starts[p] = ivec3(window_start(at.xy), at.z);
  }

  int first_slice = 0;
  if (GROUPED) {
    int first_channel = quotient(4 * SLICES * tile_row(), group_outputs) * group_inputs;
    first_slice = min(first_channel >> 2, src.slices - depth);
  }

  SUM4 sums[PIXELS][SLICES];
  clear_tile(sums);
  begin_sums();
#if ONE_STEP
  // As in a first layer, a tap is then so little work that a row of them is written out.
  [[dont_unroll]] for (int ky = 0; ky < KERNEL_Y; ky++) {
    [[unroll]] for (int kx = 0; kx < KERNEL_X; kx++) add_tap(sums, ky, kx, first_slice);
  }
#else
  [[dont_unroll]] for (int tap = 0; tap < KERNEL_Y * KERNEL_X; tap++) {
    int ky = quotient(tap, KERNEL_X);
    add_tap(sums, ky, tap - ky * KERNEL_X, first_slice);
  }
#endif
  end_sums(sums);
  finish_tile(sums);
}
