// The weights of a convolution as codes of BITS bits, and what becomes of its sums. After the
// codes come tables, each with an entry for every output slice:
//
//   scales    for each block of input channels. With INTEGER they take in src's scale
//   biases
//   offsets   with INTEGER: what src's offset adds to a sum
//   zeros     with ZEROS: for each block, a word of four zero points
//
// The kernel defines OWN_PARAMETERS, and includes this file in place of tensors.glsl.

#include "bytes.glsl"

#define PARAMETERS \
  highp vec4 sum_levels; \
  int scales_at, biases_at, offsets_at, zeros_at; \
  highp float alpha, beta, last_alpha, last_beta; \
  OWN_PARAMETERS
#include "tensors.glsl"
#ifndef LEVELS
#include "levels.glsl"
#endif
#include "window.glsl"
#include "epilogue.glsl"

layout(binding = WEIGHTS_BINDING) restrict readonly buffer Weights { ivec4 weight_words[]; };

highp vec4 weight_scales(int entry) { return intBitsToFloat(weight_words[scales_at + entry]); }

ivec4 weight_zeros(int entry) {
#if ZEROS
  return bytes_of(weight_words[zeros_at + (entry >> 2)][entry & 3]);
#else
  return ivec4(0);
#endif
}

highp vec4 biases(int slice) { return intBitsToFloat(weight_words[biases_at + slice]); }

#if INTEGER
// Four bytes of src. The padding holds the byte that stands for zero.
int src_bytes(ivec2 at, bool inside) {
  int word = src_data[at.x], padding = (-int(src_levels.w) & 0xFF) * 0x01010101;
  return mix(padding, word, inside);
}

// A sum of bytes times codes less their zero points, as the real sum with its bias.
real4 real_sum(ivec4 sum, int slice) {
  return fma(vec4(sum + weight_words[offsets_at + slice]), weight_scales(slice), biases(slice));
}
#endif
