// What a convolution does to a finished sum. Constants 11 and 12 belong to this file, and the
// kernel's PARAMETERS start with: float alpha, beta, last_alpha, last_beta.

#include "activation.glsl"

layout(constant_id = 11) const int ACTIVATION = 0;
layout(constant_id = 12) const int LAST_ACTIVATION = 0;

// A residual is the last input.
#if defined(THIRD)
#define RESIDUAL third_texel
#define RESIDUAL_SHAPE third
#elif defined(OTHER) && !defined(GATED)
#define RESIDUAL other_texel
#define RESIDUAL_SHAPE other
#endif

#ifdef NARROW_RESIDUAL
// The residual has fewer channels than the sum. Those that it lacks count as zero.
real4 padded_residual(int pixel, int slice) {
  real4 value = RESIDUAL(pixel, min(slice, RESIDUAL_SHAPE.slices - 1));
  return mix(real4(0), value, has_channels(RESIDUAL_SHAPE, slice));
}
#undef RESIDUAL
#define RESIDUAL padded_residual
#endif

#ifdef SLOPES
// A PRelu has a slope for each channel. A slice's pair of texels holds the first's and the last's.
const int PRELU = 11;
real4 activate_slice(int kind, real4 x, real alpha, real beta, int slice, int which) {
  if (kind != PRELU) return activate(kind, x, alpha, beta);
  return mix(x, x * load_weight(slopes_at + slice, which), lessThan(x, real4(0)));
}
#define ACTIVATE(kind, x, alpha, beta, which) activate_slice(kind, x, alpha, beta, slice, which)
#else
#define ACTIVATE(kind, x, alpha, beta, which) activate(kind, x, alpha, beta)
#endif

void finish(real4 value, int pixel, int slice) {
  value = ACTIVATE(ACTIVATION, value, real(alpha), real(beta), 0);
#ifdef SUM_ROUNDED
  value = rounded(sum_levels, value);
#endif
#ifdef RESIDUAL
  value += RESIDUAL(pixel, slice);
#endif
#if defined(RESIDUAL) || defined(SUM_ROUNDED)
  value = ACTIVATE(LAST_ACTIVATION, value, real(last_alpha), real(last_beta), 1);
#endif
  store_texel(pixel, slice, value);
}
