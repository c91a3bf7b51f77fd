#version 450
// A round of a merge sort that keeps only the best. Each pixel of src is a row of values. `other`
// holds the places of the best `kept` of each run of `span` of them, in order. The output holds
// the best `wanted` of each pair of runs. Without OTHER, a run is one value.

#define PARAMETERS int span, kept, wanted;
#include "tensors.glsl"

layout(constant_id = 3) const bool LARGEST = true;

int place_in(int run, int rank) {
#ifdef OTHER
  return other_integer(item_column() * other.channels + run * kept + rank);
#else
  return run;
#endif
}

// Of equal values the earlier stays first.
bool overtakes(int later, int earlier) {
  real a = src_texel(item_column(), later >> 2)[later & 3];
  real b = src_texel(item_column(), earlier >> 2)[earlier & 3];
  return LARGEST ? a > b : a < b;
}

int merged(int channel) {
  int pair = quotient(channel, wanted), rank = channel - pair * wanted;
  int left = 2 * pair, right = left + 1;
  int lefts = clamp(src.channels - left * span, 0, kept);
  int rights = clamp(src.channels - right * span, 0, kept);
  if (rank >= lefts + rights) return 0;
  // Bisects for how many of those before this rank come from the left run.
  int low = max(0, rank - rights), high = min(rank, lefts);
  while (low < high) {
    int middle = (low + high) >> 1;
    if (overtakes(place_in(right, rank - 1 - middle), place_in(left, middle))) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  if (low == lefts) return place_in(right, rank - low);
  int first = place_in(left, low);
  if (rank - low == rights) return first;
  int second = place_in(right, rank - low);
  return overtakes(second, first) ? second : first;
}

void main() {
  int pixel = item_column(), slice = item_row();
  if (pixel >= dst.pixels || slice >= dst.slices) return;
  ivec4 places;
  for (int c = 0; c < 4; c++) places[c] = merged(4 * slice + c);
  dst_data[slice * dst.pixels + pixel] = places;
}
