#version 450
// Depthwise convolution in float arithmetic, with weights that stay bytes until they are in
// registers.

#define OWN_PARAMETERS
#include "codes.glsl"

#define INPUT real4
#define SUM4 real4

highp vec4 scales;
ivec4 zeros;

real4 load_input(ivec2 at, bool inside) { return mix(real4(0), src_load(at), bvec4(inside)); }

void begin_sums(int slice) {
  scales = weight_scales(slice);
  zeros = weight_zeros(slice);
}

void add_tap(inout real4 sum, real4 value, int word) {
  real4 weight = real4(vec4(bytes_of(word) - zeros) * scales);
  sum = fma(weight, value, sum);
}

real4 end_sum(real4 sum, int slice) { return sum + real4(biases(slice)); }

#include "codes_strip.glsl"
