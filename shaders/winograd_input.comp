#version 450
// Winograd's input transform. A pixel of dst is a 4x4 patch of src, and the patches are two
// apart. Each of the 16 places gets a run of slices.

#include "tensors.glsl"
#include "window.glsl"

void transform(inout real4 a, inout real4 b, inout real4 c, inout real4 d) {
  real4 sum = b + c;
  a -= c;
  d = b - d;
  c -= b;
  b = sum;
}

void main() {
  int pixel = item_column(), slice = item_row();
  if (pixel >= dst.pixels || slice >= src.slices) return;
  ivec3 at = position(dst, pixel);
  ivec2 start = window_start(2 * at.xy), source = slice_at(SRC_IMAGE == 1, src, slice);

  real4 v[4][4];
  [[unroll]] for (int y = 0; y < 4; y++) {
    [[unroll]] for (int x = 0; x < 4; x++) {
      ivec2 tap = start + ivec2(x, y);
      // A sum of four whole inputs could leave half's range, so no compiler may add first.
      precise real4 quarter = src_load(source + src_tap(tap, at.z)) * real4(0.25);
      v[y][x] = mix(real4(0), quarter, bvec4(inside_src(tap)));
    }
    transform(v[y][0], v[y][1], v[y][2], v[y][3]);
  }
  [[unroll]] for (int x = 0; x < 4; x++) {
    transform(v[0][x], v[1][x], v[2][x], v[3][x]);
    [[unroll]] for (int y = 0; y < 4; y++) {
      store_texel(pixel, (4 * y + x) * src.slices + slice, v[y][x]);
    }
  }
}
