#version 450
// The most that a GPU can do; see backend/probes/ceilings.py. With COPY it only moves memory, and
// without it only multiplies and adds: floats, or with DOT, bytes.

#include "precision.glsl"

layout(local_size_x = GROUP) in;
layout(binding = 0) restrict readonly buffer Src { highp vec4 src[]; };
layout(binding = 1) restrict writeonly buffer Dst { highp vec4 dst[]; };
layout(push_constant) uniform Push { uint texels; };

#ifdef COPY
void main() {
  uint first = gl_WorkGroupID.x * GROUP * EACH + gl_LocalInvocationID.x;
  if (first >= texels) return;
  highp vec4 held[EACH];
  [[unroll]] for (int i = 0; i < EACH; i++) held[i] = src[first + i * GROUP];
  [[unroll]] for (int i = 0; i < EACH; i++) dst[first + i * GROUP] = held[i];
}
#elif defined(DOT)
#include "bytes.glsl"

// As many multiplications a step as with floats, and the same total. The factor's low byte is
// zero, so each chain settles at the addend.
void main() {
  highp vec4 given = src[0];
  int steps = int(given.x), factor = int(2.0 * given.y) * 0x01010100, addend = int(2.0 * given.z);
  int chains[4 * CHAINS];
  [[unroll]] for (int i = 0; i < 4 * CHAINS; i++) chains[i] = i + int(gl_LocalInvocationID.x);
  [[dont_unroll]] for (int step = 0; step < steps; step++)
    [[unroll]] for (int repeat = 0; repeat < EACH / 4; repeat++)
      [[unroll]] for (int i = 0; i < 4 * CHAINS; i++)
        chains[i] = dot_bytes(chains[i], factor) + addend;
  int total = 0;
  [[unroll]] for (int i = 0; i < 4 * CHAINS; i++) total += chains[i];
  if (gl_GlobalInvocationID.x < texels || total < 0) dst[0] = vec4(total / 4);
}
#else
void main() {
  highp vec4 given = src[0];
  int steps = int(given.x);
  real factor = real(given.y), addend = real(given.z);
  // No two chains and no two neighbours start alike, so a compiler can share no work among them.
  real4 chains[CHAINS];
  [[unroll]] for (int i = 0; i < CHAINS; i++)
    chains[i] = real4(uvec4(0, 1, 2, 3) + 4 * i + gl_LocalInvocationID.x);
  [[dont_unroll]] for (int step = 0; step < steps; step++)
    [[unroll]] for (int repeat = 0; repeat < EACH; repeat++)
      [[unroll]] for (int i = 0; i < CHAINS; i++) chains[i] = chains[i] * factor + addend;
  real4 total = real4(0);
  [[unroll]] for (int i = 0; i < CHAINS; i++) total += chains[i];
  // No total is negative, but a compiler cannot know that.
  if (gl_GlobalInvocationID.x < texels || any(lessThan(total, real4(0)))) dst[0] = vec4(total);
}
#endif
