// `real` and `real4` are the types of arithmetic, and `wide` and `wide4` those of long sums.
// One of PRECISION_FP32, _HIGHP, _MEDIUMP, _LOWP, _F16 and _INT is defined.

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

#if defined(PRECISION_F16)
#define real float16_t
#define real4 f16vec4
#define IMAGE_QUALIFIER mediump
#elif defined(PRECISION_INT)
#define real int
#define real4 ivec4
#define IMAGE_QUALIFIER highp
#else
#define real float
#define real4 vec4
#define IMAGE_QUALIFIER QUALIFIER
#endif

// Declare these highp.
#ifdef PRECISION_INT
#define wide int
#define wide4 ivec4
#else
#define wide float
#define wide4 vec4
#endif

// How a tensor is stored, numbered as in backend/planning/lowering.py.
#define HALF 1
#define FLOAT 2
#define INT 3
#ifdef PRECISION_FP32
#define USUAL_FORMAT FLOAT
#else
#define USUAL_FORMAT HALF
#endif

// Halves are kept in 32-bit words, so that no 16-bit storage feature is needed. Arithmetic must
// use what from_halves returns: done straight on unpackHalf2x16's result, it would be highp.
#ifdef PRECISION_F16
real4 from_halves(uvec2 t) { return real4(unpackFloat2x16(t.x), unpackFloat2x16(t.y)); }
uvec2 to_halves(real4 v) { return uvec2(packFloat2x16(v.xy), packFloat2x16(v.zw)); }
#else
real4 from_halves(uvec2 t) { return real4(unpackHalf2x16(t.x), unpackHalf2x16(t.y)); }
uvec2 to_halves(real4 v) { return uvec2(packHalf2x16(vec2(v.xy)), packHalf2x16(vec2(v.zw))); }
#endif

// Image stores may round toward zero, which shrinks every layer. This rounds to nearest first.
vec4 nearest_half(real4 v) {
#if defined(PRECISION_HIGHP) || defined(PRECISION_FP32)
  // On the bits, because compilers drop a conversion to half and back.
  return mix(uintBitsToFloat((floatBitsToUint(v) + 0x1000u) & ~0x1FFFu), v, isnan(v));
#else
  return vec4(from_halves(to_halves(v)));  // free where the arithmetic is already in half
#endif
}
