#version 450
// A tensor to a model's output, in its own type and in C order. An invocation fills one word, or
// two for a 64-bit integer.

#define DST_PORT
#include "tensors.glsl"
#include "port.glsl"

highp wide element(int index) { return wide(src_element(min(index, src.size - 1))); }

void main() {
  int word = item_column();
#ifdef SHORTS
  if (2 * word < src.size && item_row() == 0) {
    dst_words[word] = uint(bitfieldInsert(element(2 * word), element(2 * word + 1), 16, 16));
  }
  if (PORT_TYPE >= UINT16) return;
#endif
  int first = word * (PORT_TYPE == FLOAT16 ? 2 : PORT_TYPE >= UINT8 ? 4 : 1);
  if (first >= src.size || item_row() > 0) return;
  highp wide value = element(first);
#ifdef PRECISION_INT
  if (PORT_TYPE == INT64) {
    dst_words[2 * word] = uint(value);
    dst_words[2 * word + 1] = uint(value >> 31);
    return;
  }
  if (PORT_TYPE >= UINT8) {
    for (int i = 1; i < 4; i++) value = bitfieldInsert(value, element(first + i), 8 * i, 8);
  }
  dst_words[word] = uint(value);
#else
  if (PORT_TYPE == FLOAT32) {
    dst_words[word] = floatBitsToUint(value);
  } else {
    dst_words[word] = packHalf2x16(vec2(value, element(first + 1)));
  }
#endif
}
