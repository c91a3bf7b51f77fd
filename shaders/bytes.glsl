// Four signed bytes in a word. With DOT, the device has the integer dot product.

#ifndef BYTES_GLSL
#define BYTES_GLSL

ivec4 bytes_of(int word) { return (ivec4(word) << ivec4(24, 16, 8, 0)) >> 24; }

#if defined(DOT) && DOT
#extension GL_EXT_spirv_intrinsics : require
// OpSDot on four packed bytes, spelt out for compilers that lack GL_EXT_integer_dot_product.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019],
                  id = 4450) int packed_dot(int a, int b, spirv_literal int format);
int dot_bytes(int a, int b) { return packed_dot(a, b, 0); }
#else
int dot_bytes(int a, int b) {
  ivec4 products = bytes_of(a) * bytes_of(b);
  return products.x + products.y + products.z + products.w;
}
#endif

#endif
