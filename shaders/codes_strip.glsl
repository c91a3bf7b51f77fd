// The main function of a depthwise convolution on codes, with the work item of depthwise.comp.
// A slice's codes are a word for each tap, in whole texels. The kernel defines these first:
//
//   INPUT, SUM4                   the types of four inputs and of four sums
//   load_input(address, inside)
//   begin_sums(slice)
//   add_tap(sum, value, word)
//   end_sum(sum, slice)           the real sum, with its bias

void main() {
  int column = item_column(), slice = item_row();
  int strips = (dst.height + ROWS - 1) / ROWS;
  int strip = quotient(column, dst.width), item = quotient(strip, strips);
  if (item >= dst.batch || slice >= dst.slices) return;
  ivec2 first = ivec2(column - strip * dst.width, (strip - item * strips) * ROWS);
  ivec2 start = window_start(first), source = slice_at(SRC_IMAGE == 1, src, slice);
  int codes = slice * ((KERNEL_Y * KERNEL_X + 3) / 4);

  SUM4 sums[ROWS];
  [[unroll]] for (int r = 0; r < ROWS; r++) sums[r] = SUM4(0);
  begin_sums(slice);
  [[unroll]] for (int kx = 0; kx < KERNEL_X; kx++) {
    INPUT values[COLUMN];
    [[unroll]] for (int y = 0; y < COLUMN; y++) {
      ivec2 at = start + ivec2(kx * DILATION_X, y);
      values[y] = load_input(source + src_tap(at, item), inside_src(at));
    }
    [[unroll]] for (int ky = 0; ky < KERNEL_Y; ky++) {
      int tap = ky * KERNEL_X + kx, word = weight_words[codes + (tap >> 2)][tap & 3];
      [[unroll]] for (int r = 0; r < ROWS; r++) {
        add_tap(sums[r], values[r * STRIDE_Y + ky * DILATION_Y], word);
      }
    }
  }

  [[unroll]] for (int r = 0; r < ROWS; r++) {
    int pixel = (item * dst.height + first.y + r) * dst.width + first.x;
    if (first.y + r < dst.height) finish(end_sum(sums[r], slice), pixel, slice);
  }
}
