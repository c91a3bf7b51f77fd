// Activations, numbered as in backend/ops/activation.py. `kind` is a specialization constant.

#include "functions.glsl"

const int RELU = 1, CLIP = 2, LEAKY_RELU = 3, SIGMOID = 4, SILU = 5;
const int HARD_SIGMOID = 6, HARD_SWISH = 7, TANH = 8, GELU = 9, GELU_TANH = 10;

// Only a negative power is taken, so it never overflows, even in half.
real4 sigmoid(real4 x) {
  real4 small = exponential(-abs(x));
  return mix(real4(1), small, lessThan(x, real4(0))) / (real(1) + small);
}

real4 smooth_step(int kind, highp vec4 x) {
  if (kind == GELU) return real4(erf(x * 0.70710678));
  if (kind == GELU_TANH) return real4(safe_tanh(0.79788456 * (x + 0.044715 * x * x * x)));
  return real4(safe_tanh(x));
}

real4 activate(int kind, real4 x, real alpha, real beta) {
  if (kind == RELU) return max(x, real(0));
  if (kind == CLIP) return min(max(x, alpha), beta);
  if (kind == LEAKY_RELU) return mix(x, x * alpha, lessThan(x, real4(0)));
  if (kind == SIGMOID) return sigmoid(x);
  if (kind == SILU) return x * sigmoid(x);
  if (kind == HARD_SIGMOID) return clamp(x * alpha + beta, real(0), real(1));
  if (kind == HARD_SWISH) return x * clamp(x * alpha + beta, real(0), real(1));
  if (kind < TANH) return x;
  real4 curve = smooth_step(kind, vec4(x));
  return kind == TANH ? curve : x * (real(0.5) + real(0.5) * curve);
}
