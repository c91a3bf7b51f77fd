#version 450
// One value from the channels of each pixel or, with INDEX, the place of that value.

#include "tensors.glsl"
#include "rows.glsl"

// Numbered as in backend/ops/reduce.py.
const int SUM = 0, MEAN = 1, PROD = 2, MAX = 3, MIN = 4;
layout(constant_id = 3) const int REDUCTION = 0;
layout(constant_id = 4) const bool LAST = false;

highp wide total() {
  highp wide4 sums = wide4(0);
  for (int s = item_part(); s < src.slices; s += SPLIT) sums += wide4(row_slice(s, real(0)));
  highp wide sum = row_sum(sums);
  return REDUCTION == MEAN ? sum / wide(src.channels) : sum;
}

highp wide product() {
  highp wide4 factors = wide4(1);
  for (int s = item_part(); s < src.slices; s += SPLIT) factors *= wide4(row_slice(s, real(1)));
  share(factors.x * factors.y * factors.z * factors.w);
  highp wide result = wide(1);
  for (int j = 0; j < SPLIT; j++) result *= parts[partner(j)];
  return result;
}

// The smallest is found as the largest, in reversed order.
real4 ordered(real4 values) {
#ifdef PRECISION_INT
  return REDUCTION == MIN ? ~values : values;
#else
  return REDUCTION == MIN ? -values : values;
#endif
}

real extreme() {
  real first = src_texel(row_pixel(), 0).x;
  real4 peaks = ordered(real4(first));
  for (int s = item_part(); s < src.slices; s += SPLIT) {
    peaks = max(peaks, ordered(row_slice(s, first)));
  }
  return ordered(real4(row_largest(peaks))).x;
}

#if INDEX
shared int places[GROUP];

void main() {
  real wanted = extreme();
  int place = LAST ? 0 : src.channels - 1;
  for (int s = item_part(); s < src.slices; s += SPLIT) {
    real4 values = src_texel(row_pixel(), s);
    [[unroll]] for (int c = 0; c < 4; c++) {
      int at = 4 * s + c;
      if (values[c] == wanted && at < src.channels) place = LAST ? max(place, at) : min(place, at);
    }
  }
  places[gl_LocalInvocationID.x] = place;
  barrier();
  if (item_part() > 0 || !row_exists()) return;
  for (int j = 1; j < SPLIT; j++) {
    place = LAST ? max(place, places[partner(j)]) : min(place, places[partner(j)]);
  }
  dst_data[row_pixel()] = ivec4(place, 0, 0, 0);
}
#else
void main() {
  real value = REDUCTION >= MAX ? extreme() : real(REDUCTION == PROD ? product() : total());
  if (item_part() == 0 && row_exists()) store_texel(row_pixel(), 0, real4(value, 0, 0, 0));
}
#endif
