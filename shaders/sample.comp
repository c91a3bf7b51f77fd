#version 450
// Reads src at the coordinates in `other`, which run from -1 to 1. It always runs in fp32.

#define PARAMETERS ivec3 sides; int points;  // src's from x on, and the outputs of each image
#include "tensors.glsl"

// Numbered as in backend/ops/grid_sample.py.
const int ZEROS = 0, BORDER = 1, REFLECTION = 2;
layout(constant_id = 3) const int AXES = 2;
layout(constant_id = 4) const int TAPS = 2;  // along each: 1 is nearest, 2 linear and 4 cubic
layout(constant_id = 5) const int PADDING = 0;
layout(constant_id = 6) const bool CORNERS = false;  // -1 and 1 are the outer pixels' centres

highp vec3 padded(highp vec3 at) {
  highp vec3 last = vec3(sides - 1);
  if (PADDING == REFLECTION) {
    highp float edge = CORNERS ? 0.0 : 0.5;
    highp vec3 side = max(last + 2.0 * edge, 1.0);
    at = abs(at + edge);
    at -= 2.0 * side * floor(at / (2.0 * side));
    at = min(at, 2.0 * side - at) - edge;
  }
  return PADDING == ZEROS ? at : clamp(at, vec3(0), last);
}

highp vec3 weights(highp vec3 away) {
  if (TAPS < 4) return TAPS == 1 ? vec3(1) : 1.0 - away;
  highp vec3 inner = (1.25 * away - 2.25) * away * away + 1.0;
  return mix(inner, -0.75 * (away - 1.0) * (away - 2.0) * (away - 2.0), greaterThan(away, vec3(1)));
}

void main() {
  int pixel = item_column(), slice = item_row();
  if (pixel >= dst.pixels || slice >= dst.slices) return;
  highp vec3 at = vec3(other_texel(pixel, 0).xyz) + 1.0;
  at = CORNERS ? 0.5 * at * vec3(sides - 1) : 0.5 * (at * vec3(sides) - 1.0);
  at = clamp(at, -1e7, 1e7);
  if (TAPS < 4) at = padded(at);
  highp vec3 first = TAPS == 1 ? roundEven(at) : floor(at) - float(TAPS / 2 - 1);
  if (AXES == 2) first.z = 0.0;
  int image = quotient(pixel, points);

  highp vec4 sum = vec4(0);
  for (int tap = 0; tap < TAPS * TAPS * (AXES == 3 ? TAPS : 1); tap++) {
    highp vec3 place = first + vec3(tap % TAPS, tap / TAPS % TAPS, tap / (TAPS * TAPS));
    highp vec3 shares = weights(abs(place - at));
    ivec3 wanted = ivec3(round(padded(place))), safe = clamp(wanted, ivec3(0), sides - 1);
    int source = ((image * sides.z + safe.z) * sides.y + safe.y) * sides.x + safe.x;
    highp float share = shares.x * shares.y * (AXES == 3 ? shares.z : 1.0);
    if (wanted == safe) sum += share * vec4(src_texel(source, slice));
  }
  store_existing(pixel, slice, real4(sum));
}
