#version 450
// `steps` steps of an RNN, a GRU or an LSTM, from step `first` on. A group runs one sequence of
// the batch, and each invocation UNITS of its hidden units. A texel holds one unit's gates.
//
//   src      [time][batch][unit]: the inputs' share of the gates
//   other    [row][batch], with the units as channels. Its last three rows are the state: the
//            hidden values, the cells, and the sequence's length, or -1 for all steps
//   dst      likewise: a row of hidden values for each step, and then the new state
//   weights  [hidden value][unit], then a texel for each unit: its peepholes, or its reset bias

#define WEIGHTS
#define PARAMETERS int first, steps, batch; highp float bound; highp vec4 alphas, betas;
#include "tensors.glsl"
#include "activation.glsl"

// Numbered as in backend/ops/recurrent.py. A GRU resets before its product, or after.
const int RNN = 0, GRU = 1, GRU_RESET_AFTER = 2, LSTM = 3;
layout(constant_id = 3) const int CELL = 0;
layout(constant_id = 4) const bool REVERSE = false;
layout(constant_id = 5) const int SLICES = 1;  // of the hidden values
layout(constant_id = 6) const int F = 0;       // the three activations
layout(constant_id = 7) const int G = 0;
layout(constant_id = 8) const int H = 0;

shared highp float hidden[4 * SLICES];

int unit_of(int u) { return u * GROUP + item_part(); }

// Units past the last repeat it, so that every invocation reaches every barrier.
int safe_unit(int u) { return min(unit_of(u), dst.channels - 1); }

real4 weight(int row, int u) {
  int texel = row * dst.channels + safe_unit(u);
  return load_weight(texel >> 1, texel & 1);
}

highp vec4 hidden_slice(int s) {
  return vec4(hidden[4 * s], hidden[4 * s + 1], hidden[4 * s + 2], hidden[4 * s + 3]);
}

highp vec4 product(int u) {
  highp vec4 sum = vec4(0);
  for (int s = 0; s < SLICES; s++) {
    real4 h = real4(hidden_slice(s));
    sum += vec4(h.x * weight(4 * s, u) + h.y * weight(4 * s + 1, u) + h.z * weight(4 * s + 2, u) +
                h.w * weight(4 * s + 3, u));
  }
  return sum;
}

highp vec4 gate(int kind, int which, highp vec4 x) {
  x = clamp(x, -bound, bound);
  return vec4(activate(kind, real4(x), real(alphas[which]), real(betas[which])));
}

void share(highp float values[UNITS]) {
  barrier();  // the old ones have been read
  for (int u = 0; u < UNITS; u++) {
    if (unit_of(u) < 4 * SLICES) hidden[unit_of(u)] = unit_of(u) < dst.channels ? values[u] : 0.0;
  }
  barrier();
}

void store_row(int row, bool exists) {
  for (int s = item_part(); s < SLICES; s += GROUP) {
    store_texel(row * batch + item_column(), s, real4(exists ? hidden_slice(s) : vec4(0)));
  }
}

highp float state(int row, int u) {
  return float(other_element(other.size + ((row - 3) * batch + item_column()) * dst.channels +
                             safe_unit(u)));
}

void main() {
  highp float h[UNITS], c[UNITS], lengths[UNITS], reset[UNITS];
  for (int u = 0; u < UNITS; u++) {
    h[u] = state(0, u);
    c[u] = state(1, u);
    lengths[u] = state(2, u);
  }
  share(h);
  for (int count = 0; count < steps; count++) {
    int row = REVERSE ? steps - 1 - count : count;
    bool exists = lengths[0] < 0.0 || float(first + row) < lengths[0];
    highp vec4 given[UNITS], sums[UNITS];
    for (int u = 0; u < UNITS; u++) {
      given[u] = vec4(src_texel((first + row) * batch + item_column(), safe_unit(u)));
      sums[u] = product(u);
      if (CELL == GRU) reset[u] = gate(F, 0, given[u] + sums[u]).y * h[u];
    }
    if (CELL == GRU) share(reset);
    for (int u = 0; u < UNITS; u++) {
      highp vec4 x = given[u] + sums[u], extra = vec4(weight(4 * SLICES, u));
      highp vec4 gates = gate(F, 0, CELL == LSTM ? x + extra * c[u] : x);
      highp float new_h = gates.x, new_c = c[u];
      if (CELL == LSTM) {  // its gates are input, output, forget and cell
        new_c = gates.z * c[u] + gates.x * gate(G, 1, x).w;
        new_h = gate(F, 0, x + extra * new_c).y *
                float(activate(H, real4(new_c), real(alphas.z), real(betas.z)).x);
      } else if (CELL != RNN) {  // update, reset and hidden
        highp float past = CELL == GRU ? product(u).z + extra.z : gates.y * (sums[u].z + extra.z);
        new_h = (1.0 - gates.x) * gate(G, 1, vec4(given[u].z + past)).x + gates.x * h[u];
      }
      h[u] = exists ? new_h : h[u];
      c[u] = exists ? new_c : c[u];
    }
    share(h);
    store_row(row, exists);
  }
  store_row(steps, lengths[0] != 0.0);
  share(c);
  store_row(steps + 1, lengths[0] != 0.0);
  share(lengths);
  store_row(steps + 2, true);
}
