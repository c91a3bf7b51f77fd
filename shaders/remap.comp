#version 450
// Moves values: each output element is one input element, or `fill`. See Axis in
// backend/ops/remap.py; here the axes run from the last to the first.

struct Axis {
  int size, stride, start, limit;
};
#define PARAMETERS Axis axes[6]; highp float fill;
#include "tensors.glsl"
#include "flat_index.glsl"

layout(constant_id = 3) const int RANK = 1;

real element(int index) {
  int source = 0;
  bool inside = true;
  // A fixed count: Adreno's compiler crashes on a specialized index into a UBO.
  [[unroll]] for (int a = 0; a < 6; a++) {
    if (a < RANK) {
      int rest = quotient(index, axes[a].size), at = index - rest * axes[a].size + axes[a].start;
      inside = inside && uint(at) < uint(axes[a].limit);
      source += at * axes[a].stride;
      index = rest;
    }
  }
  if (!inside) return real(fill);
  int area = src.height * src.width, plane = quotient(source, area);
  int item = quotient(plane, src.channels), channel = plane - item * src.channels;
  int pixel = item * area + source - plane * area;
  return load_src(texel_at(SRC_IMAGE, src, pixel, channel >> 2))[channel & 3];
}

void main() {
  int pixel = item_column(), slice = item_row();
  if (pixel >= dst.pixels || slice >= dst.slices) return;
  ivec4 at = flat_indices(dst, pixel, slice);
  real4 value = real4(element(at.x), element(at.y), element(at.z), element(at.w));
  store(texel_at(DST_IMAGE, dst, pixel, slice), mix(real4(0), value, has_channels(dst, slice)));
}
