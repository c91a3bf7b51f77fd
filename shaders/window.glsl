// The sliding window of a convolution or a pool. Constants 3 to 10 belong to this file.

layout(constant_id = 3) const int KERNEL_Y = 1;
layout(constant_id = 4) const int KERNEL_X = 1;
layout(constant_id = 5) const int STRIDE_Y = 1;
layout(constant_id = 6) const int STRIDE_X = 1;
layout(constant_id = 7) const int DILATION_Y = 1;
layout(constant_id = 8) const int DILATION_X = 1;
layout(constant_id = 9) const int PAD_Y = 0;
layout(constant_id = 10) const int PAD_X = 0;

// Where in src the window of an output pixel starts.
ivec2 window_start(ivec2 pixel) { return pixel * ivec2(STRIDE_X, STRIDE_Y) - ivec2(PAD_X, PAD_Y); }

bool inside_src(ivec2 tap) { return all(lessThan(uvec2(tap), uvec2(src.width, src.height))); }

// A tap in the padding reads a real pixel, and its value is dropped. Reads out of range are
// undefined without robustness, and a branch would keep loads from overlapping.
ivec2 src_tap(ivec2 tap, int item) {
  uvec2 safe = min(uvec2(tap), uvec2(src.width - 1, src.height - 1));
  ivec2 at = ivec2(safe.x, item * src.height + int(safe.y));
#if SRC_IMAGE && !defined(SRC_WRAPPED)
  return at;  // its tiles are as wide as the tensor
#else
  return pixel_at(SRC_IMAGE == 1, src, at.y * src.width + at.x);
#endif
}
