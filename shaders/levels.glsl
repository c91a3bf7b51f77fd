// A quantized tensor's values are its scale times an integer, its level. As BYTES, each is stored
// as a signed byte: its level less the offset. See Levels in backend/ir/quantization.py.

#define BYTES 4  // a format, beside those of precision.glsl

struct Levels {
  highp float scale, low, high, offset;
};

highp vec4 nearest_levels(Levels levels, highp vec4 value) {
  return clamp(roundEven(value / levels.scale), levels.low, levels.high);
}

real4 rounded(Levels levels, real4 value) {
  return real4(nearest_levels(levels, vec4(value)) * levels.scale);
}

ivec4 bytes_of(int word) { return (ivec4(word) << ivec4(24, 16, 8, 0)) >> 24; }

real4 from_bytes(Levels levels, int word) {
  return real4((vec4(bytes_of(word)) + levels.offset) * levels.scale);
}

int to_bytes(Levels levels, real4 value) {
  ivec4 bytes = ivec4(nearest_levels(levels, vec4(value)) - levels.offset);
  return bitfieldInsert(bitfieldInsert(bytes.x, bytes.y, 8, 8),
                        bitfieldInsert(bytes.z, bytes.w, 8, 8), 16, 16);
}
