#version 450
// A model's input, in its own type and in C order, to the kernels' layout.

#define SRC_PORT
#include "tensors.glsl"
#include "port.glsl"

real element(int index) {
#ifdef SHORTS
  int word = int(src_words[index >> 1]) << 16 * (1 - (index & 1));
  if (PORT_TYPE >= UINT16) return real(word >> 16 & (PORT_TYPE == INT16 ? -1 : 0xFFFF));
#endif
  if (PORT_TYPE == FLOAT32) return real(uintBitsToFloat(src_words[index]));
  if (PORT_TYPE == FLOAT16) return real(unpackHalf2x16(src_words[index >> 1])[index & 1]);
  if (PORT_TYPE == INT32) return real(int(src_words[index]));
  if (PORT_TYPE == INT64) return real(int(src_words[2 * index]));
  int byte = int(bitfieldExtract(src_words[index >> 2], 8 * (index & 3), 8));
  return real(PORT_TYPE == INT8 && byte > 127 ? byte - 256 : byte);
}

void main() {
  int pixel = item_column(), slice = item_row();
  if (pixel >= dst.pixels || slice >= dst.slices) return;
  ivec4 at = flat_indices(dst, pixel, slice);
  store_existing(pixel, slice, real4(element(at.x), element(at.y), element(at.z), element(at.w)));
}
