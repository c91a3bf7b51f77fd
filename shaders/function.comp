#version 450
// The rarer functions of one element, and the operations on the bits of two. Floats are in fp32.

#define PARAMETERS ivec4 axes[5]; int bits;
#include "tensors.glsl"
#include "broadcast.glsl"

// Numbered as in backend/ops/function.py.
const int TAN = 0, ASIN = 1, ACOS = 2, ATAN = 3, SINH = 4, COSH = 5, ASINH = 6, ACOSH = 7;
const int ATANH = 8, AND = 9, OR = 10, XOR = 11, LEFT = 12, RIGHT = 13;
layout(constant_id = 4) const int FUNCTION = 0;

#ifdef PRECISION_INT
ivec4 function(ivec4 a, ivec4 b) {
  if (FUNCTION == AND) return a & b;
  if (FUNCTION == OR) return a | b;
  if (FUNCTION == XOR) return a ^ b;
  bvec4 all_out = greaterThanEqual(uvec4(b), uvec4(bits));  // GLSL leaves such shifts undefined
  return FUNCTION == LEFT ? mix(a << (b & 31), ivec4(0), all_out)
                          : a >> mix(b, ivec4(31), all_out);
}
#else
#include "functions.glsl"

// The angle of (x, y), for y >= 0. Vulkan lets a driver's own atan be 5e-4 off.
highp vec4 angle(highp vec4 y, highp vec4 x) {
  highp vec4 t = min(y, abs(x)) / min(max(y, abs(x)), 1e30);
  t /= 1.0 + sqrt(1.0 + t * t);  // each of these halves the angle, so that the series is short
  t /= 1.0 + sqrt(1.0 + t * t);
  highp vec4 s = t * t;
  highp vec4 a = 4.0 * t * (1.0 - s * (1.0 / 3.0 - s * (0.2 - s * (1.0 / 7.0 - s / 9.0))));
  a = mix(a, 1.57079633 - a, greaterThan(y, abs(x)));
  return mix(a, 3.14159265 - a, lessThan(x, vec4(0)));
}

// Written so that nothing cancels near zero, and no square overflows.
highp vec4 function(highp vec4 x, highp vec4 unused) {
  highp vec4 size = abs(x), signs = sign(x), small = min(size, 1e9);
  if (FUNCTION == TAN) return sine(x, 0.0) / sine(x, 0.5);
  if (FUNCTION == ATAN) return signs * angle(size, vec4(1));
  if (FUNCTION == ASIN) return signs * angle(size, sqrt((1.0 - x) * (1.0 + x)));
  if (FUNCTION == ACOS) return angle(sqrt((1.0 - x) * (1.0 + x)), x);
  if (FUNCTION == SINH) return 0.5 * (expm1(x) - expm1(-x));
  if (FUNCTION == COSH) return 0.5 * (exp(x) + exp(-x));
  if (FUNCTION == ATANH) return 0.5 * (log1p(x) - log1p(-x));
  highp vec4 beyond = mix(vec4(0), log(size * 1e-9), greaterThan(size, small));
  if (FUNCTION == ACOSH) return log1p(small - 1.0 + sqrt((small - 1.0) * (small + 1.0))) + beyond;
  return signs * (log1p(small + small * small / (1.0 + sqrt(1.0 + small * small))) + beyond);
}
#endif

// An operand with one channel gives it to all.
real4 spread(Shape shape, real4 value) { return shape.channels == 1 ? value.xxxx : value; }

void main() {
  int pixel = item_column(), slice = item_row();
  if (pixel >= dst.pixels || slice >= dst.slices) return;
  ivec3 pixels = operand_pixels(pixel);
  real4 a = spread(src, src_texel(pixels.x, min(slice, src.slices - 1))), b = a;
#ifdef OTHER
  b = spread(other, other_texel(pixels.y, min(slice, other.slices - 1)));
#endif
  store_existing(pixel, slice, real4(function(wide4(a), wide4(b))));
}
