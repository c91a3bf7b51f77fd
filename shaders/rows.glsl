// For kernels in which SPLIT invocations share the channels of a pixel. Totals are highp: a half
// sum stops growing over many channels. Every invocation must reach the barriers, so those past
// the last pixel repeat it and store nothing.

shared highp wide parts[GROUP];

int row_pixel() { return min(item_column(), src.pixels - 1); }
bool row_exists() { return item_column() < src.pixels; }

// A slice of the row, with `missing` for the channels that it lacks.
real4 row_slice(int slice, real missing) {
  return mix(real4(missing), src_texel(row_pixel(), slice), has_channels(src, slice));
}

void share(highp wide value) {
  barrier();  // the last round's values have been read
  parts[gl_LocalInvocationID.x] = value;
  barrier();
}

highp wide row_sum(highp wide4 values) {
  highp wide total = values.x + values.y + values.z + values.w;
  if (SPLIT == 1) return total;
  share(total);
  total = wide(0);
  for (int j = 0; j < SPLIT; j++) total += parts[partner(j)];
  return total;
}

real row_largest(real4 values) {
  real largest = max(max(values.x, values.y), max(values.z, values.w));
  if (SPLIT == 1) return largest;
  share(wide(largest));
  for (int j = 0; j < SPLIT; j++) largest = max(largest, real(parts[partner(j)]));
  return largest;
}
