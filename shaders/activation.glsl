// Activations, numbered as in backend/ops/activation.py. `kind` is a specialization constant.

const int RELU = 1, CLIP = 2, LEAKY_RELU = 3, SIGMOID = 4, SILU = 5;
const int HARD_SIGMOID = 6, HARD_SWISH = 7, TANH = 8;

// Only a negative power is taken, so exp never overflows, even in half.
real4 sigmoid(real4 x) {
  real4 small = exponential(-abs(x));
  return mix(real4(1), small, lessThan(x, real4(0))) / (real(1) + small);
}

real4 activate(int kind, real4 x, real alpha, real beta) {
  if (kind == RELU) return max(x, real(0));
  if (kind == CLIP) return min(max(x, alpha), beta);
  if (kind == LEAKY_RELU) return mix(x, x * alpha, lessThan(x, real4(0)));
  if (kind == SIGMOID) return sigmoid(x);
  if (kind == SILU) return x * sigmoid(x);
  if (kind == HARD_SIGMOID) return clamp(x * alpha + beta, real(0), real(1));
  if (kind == HARD_SWISH) return x * clamp(x * alpha + beta, real(0), real(1));
  if (kind == TANH) {
    // Mali's tanh overflows to NaN. Beyond 10 the result is 1 at every precision.
    highp vec4 bounded = clamp(vec4(x), -10.0, 10.0);
    return real4(tanh(bounded));
  }
  return x;
}
