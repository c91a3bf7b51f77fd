#version 450
// Depthwise convolution of bytes by bytes, with sums in 32-bit integers.

#define OWN_PARAMETERS
#include "codes.glsl"

#define INPUT int
#define SUM4 ivec4

ivec4 zeros;

int load_input(ivec2 at, bool inside) { return src_bytes(at, inside); }

void begin_sums(int slice) { zeros = weight_zeros(slice); }

void add_tap(inout ivec4 sum, int value, int word) {
#if DOT && !ZEROS
  // With the other three weights masked, a dot product needs no input unpacked.
  [[unroll]] for (int c = 0; c < 4; c++) sum[c] += dot_bytes(value, word & (0xFF << 8 * c));
#else
  sum += bytes_of(value) * (bytes_of(word) - zeros);
#endif
}

real4 end_sum(ivec4 sum, int slice) { return real_sum(sum, slice); }

#include "codes_strip.glsl"
