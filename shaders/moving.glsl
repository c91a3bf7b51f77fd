// The main function of a kernel that only moves values. It defines these first:
//
//   WHOLE_TEXELS            whether four neighbouring channels come from one texel
//   moved_texel(index)      that texel, for the output element `index` in C order
//   moved_element(index)    else, that element

void main() {
  int pixel = item_column(), slice = item_row();
  if (pixel >= dst.pixels || slice >= dst.slices) return;
  ivec4 at = flat_indices(dst, pixel, slice);
  real4 value;
  if (WHOLE_TEXELS) {
    value = moved_texel(at.x);
  } else {
#ifdef ONE_CHANNEL
    value = real4(moved_element(at.x));
#else
    [[unroll]] for (int c = 0; c < 4; c++) value[c] = moved_element(at[c]);
#endif
  }
  store_existing(pixel, slice, value);
}
