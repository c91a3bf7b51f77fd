// The main function of a convolution on codes. A tile's codes are [tap][step][output channel], a
// word each. A step is the input slices that fill a word, and there are `depth` steps. The kernel
// defines these first:
//
//   begin_sums()
//   add_step(sums, sources, inside, step, codes)   adds the products of one tap and step
//   end_sums(sums)                                 before the parts of a split sum are added up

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

  int first_slice = 0;
  if (GROUPED) {
    int first_channel = quotient(4 * SLICES * tile_row(), group_outputs) * group_inputs;
    first_slice = min(first_channel >> 2, src.slices - depth);
  }

  SUM4 sums[PIXELS][SLICES];
  clear_tile(sums);
  begin_sums();
  [[dont_unroll]] for (int tap = 0; tap < KERNEL_Y * KERNEL_X; tap++) {
    int ky = quotient(tap, KERNEL_X), kx = tap - ky * KERNEL_X;
    ivec2 sources[PIXELS];
    bool inside[PIXELS];
    [[unroll]] for (int p = 0; p < PIXELS; p++) {
      ivec2 at = starts[p].xy + ivec2(kx * DILATION_X, ky * DILATION_Y);
      inside[p] = POINTWISE || inside_src(at);
      sources[p] = POINTWISE ? pixel_at(SRC_IMAGE == 1, src, pixels[p]) : src_tap(at, starts[p].z);
    }
    int codes = (tile_row() * KERNEL_Y * KERNEL_X + tap) * depth * SLICES;
    for (int k = item_part(); k < depth; k += SPLIT) {
      add_step(sums, sources, inside, first_slice + k, codes + k * SLICES);
    }
  }
  end_sums(sums);
  finish_tile(sums);
}
