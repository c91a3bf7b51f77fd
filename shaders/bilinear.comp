#version 450
// Linear resizing of height and width at once. The weights have an entry for each row of dst and
// then for each column: the two that it lies between in src, and the bits of the second's share.

#include "tensors.glsl"

layout(binding = WEIGHTS_BINDING) restrict readonly buffer Weights { ivec4 entries[]; };

real4 along_row(int row, ivec4 columns, int slice) {
  int first = row * src.width;
  real share = real(intBitsToFloat(columns.z));
  return src_texel(first + columns.x, slice) * (real(1) - share) +
         src_texel(first + columns.y, slice) * share;
}

void main() {
  int pixel = item_column(), slice = item_row();
  if (pixel >= dst.pixels || slice >= dst.slices) return;
  ivec3 at = position(dst, pixel);
  ivec4 rows = entries[at.y], columns = entries[dst.height + at.x];
  int top = at.z * src.height;
  real share = real(intBitsToFloat(rows.z));
  real4 upper = along_row(top + rows.x, columns, slice);
  real4 lower = along_row(top + rows.y, columns, slice);
  store_texel(pixel, slice, upper * (real(1) - share) + lower * share);
}
