// A quantized tensor's values are its scale times an integer, its level. As BYTES, each is stored
// as a signed byte: its level less the offset. See Levels in backend/ir/quantization.py.

#include "bytes.glsl"

#define BYTES 4  // a format, beside those of precision.glsl

// Each `levels` holds the scale, the lowest level, the highest and the offset. It is no struct,
// since spirv-opt breaks one that a mediump shader copies.

highp vec4 nearest_levels(highp vec4 levels, highp vec4 value) {
  return clamp(roundEven(value / levels.x), levels.y, levels.z);
}

real4 rounded(highp vec4 levels, real4 value) {
  return real4(nearest_levels(levels, vec4(value)) * levels.x);
}

real4 from_bytes(highp vec4 levels, int word) {
  return real4((vec4(bytes_of(word)) + levels.w) * levels.x);
}

int to_bytes(highp vec4 levels, real4 value) {
  ivec4 bytes = ivec4(nearest_levels(levels, vec4(value)) - levels.w);
  return bitfieldInsert(bitfieldInsert(bytes.x, bytes.y, 8, 8),
                        bitfieldInsert(bytes.z, bytes.w, 8, 8), 16, 16);
}
