// A kernel's bindings, in buffers or (with TEXTURE) in images; backend/tensor.py has the layout.
//
//   0  Meta: the shapes of dst, src and other, then the kernel's PARAMETERS
//   1  dst
//   2  src
//   3  other, if OTHER is defined
//   then the weights, if WEIGHTS is defined
//
// An address is the sum of a pixel's and a slice's, so loops can hoist either part.
// Only its x is used in a buffer. A constant operand is always in a buffer.

#include "precision.glsl"
#include "grid.glsl"

struct Shape {
  int batch, channels, height, width;
  int slices, rows, pixels;
  int fold;  // an image has 1 << fold columns of slices
};

#ifndef PARAMETERS
#define PARAMETERS
#endif
layout(binding = 0) uniform Meta {
  Shape dst, src, other;
  PARAMETERS
};

#define DST_IMAGE (TEXTURE == 1)
#if TEXTURE && !defined(SRC_CONSTANT)
#define SRC_IMAGE (1 == 1)
#else
#define SRC_IMAGE (0 == 1)
#endif
#if TEXTURE && !defined(OTHER_CONSTANT)
#define OTHER_IMAGE (1 == 1)
#else
#define OTHER_IMAGE (0 == 1)
#endif

ivec2 pixel_at(bool image, Shape shape, int row, int x) {
  return image ? ivec2(x, row) : ivec2(row * shape.width + x, 0);
}

ivec2 nth_pixel(bool image, Shape shape, int pixel) {
  int row = quotient(pixel, shape.width);
  return image ? ivec2(pixel - row * shape.width, row) : ivec2(pixel, 0);
}

ivec2 slice_at(bool image, Shape shape, int slice) {
  ivec2 tile = ivec2(slice & ((1 << shape.fold) - 1), slice >> shape.fold);
  return image ? tile * ivec2(shape.width, shape.rows) : ivec2(slice * shape.pixels, 0);
}

ivec2 texel_at(bool image, Shape shape, int pixel, int slice) {
  return nth_pixel(image, shape, pixel) + slice_at(image, shape, slice);
}

// A pixel's x, y and index in the batch.
ivec3 position(Shape shape, int pixel) {
  int row = quotient(pixel, shape.width), item = quotient(row, shape.height);
  return ivec3(pixel - row * shape.width, row - item * shape.height, item);
}

// Which of a slice's four channels exist.
bvec4 has_channels(Shape shape, int slice) {
  return lessThan(4 * slice + ivec4(0, 1, 2, 3), ivec4(shape.channels));
}

#if defined(DST_PORT)
layout(binding = 1) restrict writeonly buffer Dst { highp float dst_values[]; };
#elif DST_IMAGE
layout(binding = 1, IMAGE_FORMAT) restrict writeonly uniform IMAGE_QUALIFIER image2D dst_image;
void store(ivec2 at, real4 value) { imageStore(dst_image, at, nearest_stored(value)); }
#else
layout(binding = 1) restrict writeonly buffer Dst { texel dst_texels[]; };
void store(ivec2 at, real4 value) { dst_texels[at.x] = to_texel(value); }
#endif

#if defined(SRC_PORT)
layout(binding = 2) restrict readonly buffer Src { highp float src_values[]; };
#elif SRC_IMAGE
layout(binding = 2) uniform IMAGE_QUALIFIER sampler2D src_image;
real4 load_src(ivec2 at) { return real4(texelFetch(src_image, at, 0)); }
#else
layout(binding = 2) restrict readonly buffer Src { texel src_texels[]; };
real4 load_src(ivec2 at) { return from_texel(src_texels[at.x]); }
#endif

#ifdef OTHER
#define WEIGHTS_BINDING 4
#if OTHER_IMAGE
layout(binding = 3) uniform IMAGE_QUALIFIER sampler2D other_image;
real4 load_other(ivec2 at) { return real4(texelFetch(other_image, at, 0)); }
#else
layout(binding = 3) restrict readonly buffer Other { texel other_texels[]; };
real4 load_other(ivec2 at) { return from_texel(other_texels[at.x]); }
#endif
#else
#define WEIGHTS_BINDING 3
#endif

// Weights are addressed from a pair of texels, so that two half texels take one 16-byte load.
#if defined(WEIGHTS) && defined(PRECISION_FP32)
layout(binding = WEIGHTS_BINDING) restrict readonly buffer Weights { texel weight_texels[]; };
real4 load_weight(int pair, int index) { return weight_texels[2 * pair + index]; }
#elif defined(WEIGHTS)
layout(binding = WEIGHTS_BINDING) restrict readonly buffer Weights { uvec4 weight_pairs[]; };
real4 load_weight(int pair, int index) {
  uvec4 both = weight_pairs[pair + (index >> 1)];
  return from_texel((index & 1) == 0 ? both.xy : both.zw);
}
#endif
