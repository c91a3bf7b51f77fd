// Work items form a grid. A group covers LANES columns of BLOCKS rows, and SPLIT of its
// invocations share each item. Specialization constants 0 to 2 belong to this file.

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int LANES = 1;
layout(constant_id = 2) const int SPLIT = 1;
const int GROUP = int(gl_WorkGroupSize.x);
const int BLOCKS = GROUP / (LANES * SPLIT);

// A layer with too many groups, or too much work for one submit, takes several dispatches.
layout(push_constant) uniform Push { ivec2 first_group; };

// The tests on constants let a compiler see that a whole group shares a row, and its weights.
int item_column() {
  int lane = int(gl_LocalInvocationID.x % uint(LANES));
  return (int(gl_WorkGroupID.x) + first_group.x) * LANES + lane;
}

int item_row() {
  int block = BLOCKS == 1 ? 0 : int(gl_LocalInvocationID.x / uint(LANES) % uint(BLOCKS));
  return (int(gl_WorkGroupID.y) + first_group.y) * BLOCKS + block;
}

int item_part() { return SPLIT == 1 ? 0 : int(gl_LocalInvocationID.x / uint(LANES * BLOCKS)); }

// The index in the group of the invocation that does `part` of this invocation's item.
int partner(int part) {
  return part * LANES * BLOCKS + int(gl_LocalInvocationID.x % uint(LANES * BLOCKS));
}

// For operands that are never negative; unsigned division is the cheaper one.
int quotient(int a, int b) { return int(uint(a) / uint(b)); }
