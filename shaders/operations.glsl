// Elementwise operations, numbered as in backend/ops/elementwise.py. A boolean is 0 or 1.

const int ADD = 1, SUB = 2, MUL = 3, DIV = 4, MIN = 5, MAX = 6, MOD = 7, FMOD = 8, POW = 9;
const int PRELU = 10, EQUAL = 11, LESS = 12, LESS_OR_EQUAL = 13, WHERE = 14, ABS = 15, NEG = 16;
const int SIGN = 17, NONZERO = 18, FLOOR = 19, CEIL = 20, ROUND = 21, SQRT = 22, RECIPROCAL = 23;
const int EXP = 24, LOG = 25, ERF = 26, SIN = 27, COS = 28, SOFTPLUS = 29, IS_NAN = 30;
const int EXPM1 = 31, LOG1P = 32;

real4 flags(bvec4 which) { return mix(real4(0), real4(1), which); }

#ifdef PRECISION_INT
// GLSL leaves division undefined for negative operands.
ivec4 divide(ivec4 a, ivec4 b) {
  return sign(a) * sign(b) * ivec4(uvec4(abs(a)) / max(uvec4(abs(b)), 1u));
}

ivec4 function(int operation, ivec4 a, ivec4 b) {
  ivec4 rest = a - b * divide(a, b);
  return operation == MOD ? rest + b * flags(lessThan(sign(rest) * sign(b), ivec4(0))) : rest;
}
#else
real4 divide(real4 a, real4 b) { return a / b; }

// GLSL's pow is undefined for a base that is not positive.
highp vec4 power(highp vec4 a, highp vec4 b) {
  highp vec4 of_zero = mix(vec4(0), 1.0 / abs(a), lessThan(b, vec4(0)));
  highp vec4 size = mix(pow(abs(a), b), of_zero, equal(a, vec4(0)));
  highp vec4 signs = mix(sqrt(a), 1.0 - 2.0 * mod(b, 2.0), equal(b, floor(b)));
  return mix(mix(size, size * signs, lessThan(a, vec4(0))), vec4(1), equal(b, vec4(0)));
}

// Always highp, for the reasons in functions.glsl.
highp vec4 function(int operation, highp vec4 a, highp vec4 b) {
  if (operation == MOD || operation == FMOD) {
    // Vulkan's division is not exact, so the whole quotient may be one off: 6 / 3 may be under 2.
    highp vec4 whole = abs(a), part = abs(b), rest = whole - part * floor(whole / part);
    rest = mix(rest, rest + part, lessThan(rest, vec4(0)));
    rest = mix(rest, rest - part, greaterThanEqual(rest, part));
    rest = mix(sign(a) * rest, a, lessThan(whole, part));  // b may be infinite
    bvec4 opposite = lessThan(sign(rest) * sign(b), vec4(0));
    return operation == MOD ? mix(rest, rest + b, opposite) : rest;
  }
  if (operation == POW) return power(a, b);
  if (operation == FLOOR) return floor(a);
  if (operation == CEIL) return ceil(a);
  if (operation == ROUND) return roundEven(a);
  if (operation == SQRT) return sqrt(a);
  if (operation == RECIPROCAL) return 1.0 / a;
  if (operation == EXP) return exp(a);
  if (operation == LOG) return log(a);
  if (operation == ERF) return erf(a);
  if (operation == SOFTPLUS) return max(a, 0.0) + log1p(exp(-abs(a)));
  if (operation == EXPM1) return expm1(a);
  if (operation == LOG1P) return log1p(a);
  if (operation == IS_NAN) return vec4(isnan(a));
  return sine(a, operation == COS ? 0.5 : 0.0);
}
#endif

real4 operate(int operation, real4 a, real4 b, real4 c) {
  if (operation == 0) return a;
  if (operation == ADD) return a + b;
  if (operation == SUB) return a - b;
  if (operation == MUL) return a * b;
  if (operation == DIV) return divide(a, b);
  if (operation == MIN) return min(a, b);
  if (operation == MAX) return max(a, b);
  if (operation == PRELU) return mix(a, a * b, lessThan(a, real4(0)));
  if (operation == EQUAL) return flags(equal(a, b));
  if (operation == LESS) return flags(lessThan(a, b));
  if (operation == LESS_OR_EQUAL) return flags(lessThanEqual(a, b));
  if (operation == WHERE) return mix(a, b, equal(c, real4(0)));
  if (operation == ABS) return abs(a);
  if (operation == NEG) return -a;
  if (operation == SIGN) return sign(a);
  if (operation == NONZERO) return flags(notEqual(a, real4(0)));
  return real4(function(operation, wide4(a), wide4(b)));
}
