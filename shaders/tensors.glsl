// A kernel's bindings; docs/kernels.md describes them.
//
//   0  Meta: the shapes of dst, src, other and third, their LEVELS if any, and the kernel's PARAMETERS
//   1  dst
//   2  src, then other and third if OTHER and THIRD are defined
//   then the weights, if the kernel defines WEIGHTS
//
// Tensors are in images if TEXTURE is 1, and have the precision's usual format, unless such a
// macro as SRC_BUFFER or SRC_FORMAT says otherwise.

#include "precision.glsl"
#include "grid.glsl"
#include "shape.glsl"
#ifdef LEVELS
#include "levels.glsl"
#endif

#ifndef PARAMETERS
#define PARAMETERS
#endif
layout(binding = 0) uniform Meta {
  Shape dst, src, other, third;
#ifdef LEVELS
  highp vec4 dst_levels, src_levels, other_levels, third_levels;
#endif
  PARAMETERS
#ifdef SLOPES
  int slopes_at;  // in the weights; see epilogue.glsl
#endif
};

#ifdef DST_BUFFER
#define DST_IMAGE 0
#else
#define DST_IMAGE TEXTURE
#endif
#ifndef DST_FORMAT
#define DST_FORMAT USUAL_FORMAT
#endif

#if defined(DST_PORT)
layout(binding = 1) restrict writeonly buffer Dst { uint dst_words[]; };
#elif DST_IMAGE && DST_FORMAT == HALF
layout(binding = 1, rgba16f) restrict writeonly uniform IMAGE_QUALIFIER image2D dst_image;
void store(ivec2 at, real4 value) { imageStore(dst_image, at, nearest_half(value)); }
#elif DST_IMAGE
layout(binding = 1, rgba32f) restrict writeonly uniform highp image2D dst_image;
void store(ivec2 at, real4 value) { imageStore(dst_image, at, vec4(value)); }
#elif DST_FORMAT == HALF
layout(binding = 1) restrict writeonly buffer Dst { uvec2 dst_data[]; };
void store(ivec2 at, real4 value) { dst_data[at.x] = to_halves(value); }
#elif DST_FORMAT == FLOAT
layout(binding = 1) restrict writeonly buffer Dst { highp vec4 dst_data[]; };
void store(ivec2 at, real4 value) { dst_data[at.x] = vec4(value); }
#elif DST_FORMAT == BYTES
layout(binding = 1) restrict writeonly buffer Dst { int dst_data[]; };
void store(ivec2 at, real4 value) { dst_data[at.x] = to_bytes(dst_levels, value); }
#else
layout(binding = 1) restrict writeonly buffer Dst { ivec4 dst_data[]; };
void store(ivec2 at, real4 value) { dst_data[at.x] = ivec4(value); }
#endif

#ifndef DST_PORT
void store_texel(int pixel, int slice, real4 value) {
#ifdef DST_ROUNDED
  value = rounded(dst_levels, value);
#endif
  store(texel_at(DST_IMAGE == 1, dst, pixel, slice), value);
}

// For values whose missing channels may not be finite. A convolution would spread them.
void store_existing(int pixel, int slice, real4 value) {
  store_texel(pixel, slice, mix(real4(0), value, has_channels(dst, slice)));
}
#endif

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define OF_NAME(suffix) JOIN(NAME, suffix)

#ifdef SRC_PORT
layout(binding = 2) restrict readonly buffer Src { uint src_words[]; };
#else
#ifdef SRC_BUFFER
#define SRC_IMAGE 0
#else
#define SRC_IMAGE TEXTURE
#endif
#ifndef SRC_FORMAT
#define SRC_FORMAT USUAL_FORMAT
#endif
#define NAME src
#define BINDING 2
#define FORMAT SRC_FORMAT
#define IMAGE SRC_IMAGE
#include "operand.glsl"
#endif

#ifdef OTHER
#ifdef OTHER_BUFFER
#define OTHER_IMAGE 0
#else
#define OTHER_IMAGE TEXTURE
#endif
#ifndef OTHER_FORMAT
#define OTHER_FORMAT USUAL_FORMAT
#endif
#define NAME other
#define BINDING 3
#define FORMAT OTHER_FORMAT
#define IMAGE OTHER_IMAGE
#include "operand.glsl"
#endif

#ifdef THIRD
#ifdef THIRD_BUFFER
#define THIRD_IMAGE 0
#else
#define THIRD_IMAGE TEXTURE
#endif
#ifndef THIRD_FORMAT
#define THIRD_FORMAT USUAL_FORMAT
#endif
#define NAME third
#define BINDING 4
#define FORMAT THIRD_FORMAT
#define IMAGE THIRD_IMAGE
#include "operand.glsl"
#endif

#if defined(THIRD)
#define WEIGHTS_BINDING 5
#elif defined(OTHER)
#define WEIGHTS_BINDING 4
#else
#define WEIGHTS_BINDING 3
#endif

// Weights are addressed from a pair of texels, so that two half texels take one 16-byte load.
#if defined(WEIGHTS) && USUAL_FORMAT == FLOAT
layout(binding = WEIGHTS_BINDING) restrict readonly buffer Weights { vec4 weight_texels[]; };
real4 load_weight(int pair, int index) { return weight_texels[2 * pair + index]; }
#elif defined(WEIGHTS)
layout(binding = WEIGHTS_BINDING) restrict readonly buffer Weights { uvec4 weight_pairs[]; };
real4 load_weight(int pair, int index) {
  uvec4 both = weight_pairs[pair + (index >> 1)];
  return from_halves((index & 1) == 0 ? both.xy : both.zw);
}
#endif
