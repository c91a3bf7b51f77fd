// A matrix product, of which an invocation keeps PIXELS by SLICES sums in registers. With SHARED,
// SPLIT invocations each sum some of the terms, and then add their parts. Every invocation must
// then reach the barrier, so those past the edge repeat their neighbours' work and store nothing.

#ifdef INTEGER_SUMS
#define sum4 ivec4
#define part4 ivec4
#else
#define sum4 real4
#define part4 vec4
#endif

const int SUMS = PIXELS * SLICES;
#if SHARED
const int AT_ONCE = SUMS < 8 ? SUMS : 8;  // sums that meet in one round
shared part4 parts[AT_ONCE][GROUP];
#endif

// The kernel's own: what becomes of a finished sum.
void finish_sum(sum4 sum, int p, int s);

void clear_tile(out sum4 sums[PIXELS][SLICES]) {
  [[unroll]] for (int i = 0; i < SUMS; i++) sums[i / SLICES][i % SLICES] = sum4(0);
}

#ifndef INTEGER_SUMS
// Adds channel c of each pixel's values, times four of the other matrix's, to slice s.
void add_terms(inout sum4 sums[PIXELS][SLICES], real4 values[PIXELS], int c, int s, real4 factor) {
  [[unroll]] for (int p = 0; p < PIXELS; p++) {
    sums[p][s] = fma(factor, real4(values[p][c]), sums[p][s]);
  }
}
#endif

void finish_tile(sum4 sums[PIXELS][SLICES]) {
#if SHARED
  for (int first = 0; first < SUMS; first += AT_ONCE) {
    if (first > 0) barrier();
    [[unroll]] for (int i = 0; i < AT_ONCE; i++) {
      parts[i][gl_LocalInvocationID.x] = part4(sums[i / SLICES][i % SLICES]);
    }
    // The rest move down: an index that is not constant would take them out of registers.
    [[unroll]] for (int i = AT_ONCE; i < SUMS; i++) {
      sums[(i - AT_ONCE) / SLICES][(i - AT_ONCE) % SLICES] = sums[i / SLICES][i % SLICES];
    }
    barrier();
    for (int i = item_part(); i < min(AT_ONCE, SUMS - first); i += SPLIT) {
      sum4 sum = sum4(0);
      for (int j = 0; j < SPLIT; j++) sum += sum4(parts[i][partner(j)]);
      finish_sum(sum, (first + i) / SLICES, (first + i) % SLICES);
    }
  }
#else
  [[unroll]] for (int s = 0; s < SLICES; s++) {
    [[unroll]] for (int p = 0; p < PIXELS; p++) finish_sum(sums[p][s], p, s);
  }
#endif
}
