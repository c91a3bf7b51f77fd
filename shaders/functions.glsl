// Functions that are always worked out in highp. In half they are coarse on some GPUs, and they
// crash older lavapipe.

real4 exponential(real4 x) {
  highp vec4 exact = vec4(x);
  return real4(exp(exact));
}

// Mali's own overflows to NaN, and beyond 10 the result is 1 at every precision. Near zero,
// drivers that make it from exp lose most of its digits.
highp vec4 safe_tanh(highp vec4 x) {
  return mix(tanh(clamp(x, -10.0, 10.0)), x - x * x * x / 3.0, lessThan(abs(x), vec4(0.03)));
}

// Abramowitz and Stegun's formula 7.1.26, which is within 1.5e-7.
highp vec4 erf(highp vec4 x) {
  highp vec4 t = 1.0 / (1.0 + 0.3275911 * abs(x));
  highp vec4 series = ((((1.061405429 * t - 1.453152027) * t + 1.421413741) * t - 0.284496736) * t +
                       0.254829592) * t;
  return sign(x) * (1.0 - series * exp(-x * x));
}

// sin(x + shift * pi). Vulkan lets a driver's own be 5e-4 off, and anything past a half turn.
highp vec4 sine(highp vec4 x, highp float shift) {
  highp vec4 count = roundEven(x * 0.31830989 + shift), turns = count - shift;
  // pi is in three parts, so that the first products are exact.
  precise highp vec4 r = ((x - turns * 3.140625) - turns * 9.67502594e-4) - turns * 1.50995799e-7;
  highp vec4 s = r * r, series = 1.0 / 5040.0 - s * (1.0 / 362880.0 - s * (1.0 / 39916800.0));
  series = 1.0 - s * (1.0 / 6.0 - s * (1.0 / 120.0 - s * series));
  return (1.0 - 4.0 * fract(0.5 * count)) * r * series;
}

// Near zero these use their series: Vulkan's log and exp are only so exact beside 1.
highp vec4 log1p(highp vec4 x) {
  highp vec4 series = x * (1.0 - x * (0.5 - x * (1.0 / 3.0 - 0.25 * x)));
  return mix(log(1.0 + x), series, lessThan(abs(x), vec4(0.03)));
}

highp vec4 expm1(highp vec4 x) {
  highp vec4 series = x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x / 24.0)));
  return mix(exp(x) - 1.0, series, lessThan(abs(x), vec4(0.03)));
}
