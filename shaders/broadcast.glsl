// Finds the pixels of operands that are broadcast. The kernel has a parameter `ivec4 axes[5]`: from
// the last axis, its size and then each operand's stride in pixels, 0 where it is broadcast.
// Constant 3 belongs to this file.

layout(constant_id = 3) const int RANK = 1;

ivec3 operand_pixels(int pixel) {
  ivec3 pixels = ivec3(0);
  [[unroll]] for (int a = 0; a < 5; a++) {
    if (a < RANK) {
      int rest = a == RANK - 1 ? 0 : quotient(pixel, axes[a].x);
      pixels += (pixel - rest * axes[a].x) * axes[a].yzw;
      pixel = rest;
    }
  }
  return pixels;
}
