#version 450
// Convolution in float arithmetic, with weights that stay codes until they are in registers.

#define OWN_PARAMETERS int depth, group_inputs, group_outputs;
#include "codes.glsl"
#include "tile.glsl"
#include "tile_place.glsl"

#define SUM4 real4
#define STEPS 1

layout(constant_id = 15) const int BLOCK = 0;  // steps that share a scale, or 0 for all

// In fp32 a whole sum is scaled once. In half, a sum of codes could overflow.
const bool SCALED_LAST = USUAL_FORMAT == FLOAT && BLOCK == 0;

highp vec4 scales[SLICES], zeros[SLICES];

void load_block(int block) {
  [[unroll]] for (int s = 0; s < SLICES; s++) {
    int entry = (block * tile_rows() + tile_row()) * SLICES + s;
    scales[s] = weight_scales(entry);
    zeros[s] = vec4(weight_zeros(entry));
  }
}

void begin_sums() {
  if (BLOCK == 0) load_block(0);
}

void add_steps(inout real4 sums[PIXELS][SLICES], ivec2 sources[PIXELS], bool inside[PIXELS],
               int step, int codes) {
  if (BLOCK > 0) load_block(quotient(step, BLOCK));
  [[unroll]] for (int part = 0; part < 8 / BITS; part++) {
    // The last step of 4-bit codes may lack its second slice, whose weights are then zero.
    int k = part == 0 ? step * (8 / BITS) : min(2 * step + 1, src.slices - 1);
    ivec2 slice = slice_at(SRC_IMAGE == 1, src, k);
    real4 values[PIXELS];
    [[unroll]] for (int p = 0; p < PIXELS; p++) {
      values[p] = mix(real4(0), src_load(sources[p] + slice), bvec4(inside[p]));
    }
    [[unroll]] for (int s = 0; s < SLICES; s++) {
      ivec4 words = weight_words[codes + s];
      [[unroll]] for (int c = 0; c < 4; c++) {
        highp vec4 weight = vec4(bitfieldExtract(words, (4 * part + c) * BITS, BITS));
        if (ZEROS == 1) weight -= zeros[s];
        if (!SCALED_LAST) weight *= scales[s];
        add_terms(sums, values, c, s, real4(weight));
      }
    }
  }
}

void end_sums(inout real4 sums[PIXELS][SLICES]) {}

void finish_sum(real4 sum, int p, int s) {
  if (!tile_holds(p, s)) return;
  int slice = item_row() * SLICES + s;
  if (SCALED_LAST) sum *= real4(weight_scales(slice));
  finish(sum + real4(biases(slice)), tile_pixel(p), slice);
}

#include "codes_tile.glsl"
