// `real` and `real4` are the types of arithmetic; `texel` is four stored channels.
// One of PRECISION_FP32, _HIGHP, _MEDIUMP, _LOWP and _F16 is defined.

#extension GL_EXT_control_flow_attributes : require
#ifdef PRECISION_F16
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#endif

#if defined(PRECISION_MEDIUMP)
#define QUALIFIER mediump
#elif defined(PRECISION_LOWP)
#define QUALIFIER lowp
#else
#define QUALIFIER highp
#endif

precision QUALIFIER float;
precision highp int;

#ifdef PRECISION_F16
#define real float16_t
#define real4 f16vec4
#define IMAGE_QUALIFIER mediump
#else
#define real float
#define real4 vec4
#define IMAGE_QUALIFIER QUALIFIER
#endif

// Halves are kept in 32-bit words, so that no 16-bit storage feature is needed. Arithmetic must
// use what from_texel returns: done straight on unpackHalf2x16's result, it would be highp.
#if defined(PRECISION_FP32)
#define texel vec4
#define IMAGE_FORMAT rgba32f
real4 from_texel(texel t) { return t; }
texel to_texel(real4 v) { return v; }
#elif defined(PRECISION_F16)
#define texel uvec2
#define IMAGE_FORMAT rgba16f
real4 from_texel(texel t) { return real4(unpackFloat2x16(t.x), unpackFloat2x16(t.y)); }
texel to_texel(real4 v) { return texel(packFloat2x16(v.xy), packFloat2x16(v.zw)); }
#else
#define texel uvec2
#define IMAGE_FORMAT rgba16f
real4 from_texel(texel t) { return real4(unpackHalf2x16(t.x), unpackHalf2x16(t.y)); }
texel to_texel(real4 v) { return texel(packHalf2x16(v.xy), packHalf2x16(v.zw)); }
#endif

// Image stores may round toward zero, which shrinks every layer. This rounds to nearest first.
vec4 nearest_stored(real4 v) {
#ifdef PRECISION_HIGHP
  // On the bits, because compilers drop a conversion to half and back.
  return mix(uintBitsToFloat((floatBitsToUint(v) + 0x1000u) & ~0x1FFFu), v, isnan(v));
#else
  return vec4(from_texel(to_texel(v)));  // free where the arithmetic is already in half
#endif
}

// Always highp: half exp is coarse on some GPUs, and crashes older lavapipe.
real4 exponential(real4 x) {
  highp vec4 wide = vec4(x);
  return real4(exp(wide));
}
