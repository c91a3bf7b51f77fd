// What a convolution does to a finished sum. Constants 11 and 12 belong to this file, and the
// kernel's PARAMETERS start with: float alpha, beta, last_alpha, last_beta.

#include "activation.glsl"

layout(constant_id = 11) const int ACTIVATION = 0;
layout(constant_id = 12) const int LAST_ACTIVATION = 0;

// A residual is the last input.
#if defined(THIRD)
#define RESIDUAL third_texel
#elif defined(OTHER) && !defined(GATED)
#define RESIDUAL other_texel
#endif

void finish(real4 value, int pixel, int slice) {
  value = activate(ACTIVATION, value, real(alpha), real(beta));
#ifdef SUM_ROUNDED
  value = rounded(Levels(sum_levels.x, sum_levels.y, sum_levels.z, 0.0), value);
#endif
#ifdef RESIDUAL
  value += RESIDUAL(pixel, slice);
  value = activate(LAST_ACTIVATION, value, real(last_alpha), real(last_beta));
#endif
  store_texel(pixel, slice, value);
}
