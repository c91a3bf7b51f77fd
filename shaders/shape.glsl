// Where a tensor's values are; backend/ir/tensor.py describes the layout.
//
// An address is the sum of a pixel's and a slice's, so loops can hoist either part. In a buffer
// only its x is used.

struct Shape {
  int batch, channels, height, width;
  int slices, pixels;
  int inner;  // the distance between two channels in C order
  int size;
  int tile_width, tile_height;  // of a slice in an image
  int fold;                     // the image has 1 << fold columns of slices
};

ivec2 pixel_at(bool image, Shape shape, int pixel) {
  if (!image) return ivec2(pixel, 0);
  int row = quotient(pixel, shape.tile_width);
  return ivec2(pixel - row * shape.tile_width, row);
}

ivec2 slice_at(bool image, Shape shape, int slice) {
  if (!image) return ivec2(slice * shape.pixels, 0);
  ivec2 tile = ivec2(slice & ((1 << shape.fold) - 1), slice >> shape.fold);
  return tile * ivec2(shape.tile_width, shape.tile_height);
}

ivec2 texel_at(bool image, Shape shape, int pixel, int slice) {
  return pixel_at(image, shape, pixel) + slice_at(image, shape, slice);
}

// A pixel's x, y and index in the batch.
ivec3 position(Shape shape, int pixel) {
  int row = quotient(pixel, shape.width), item = quotient(row, shape.height);
  return ivec3(pixel - row * shape.width, row - item * shape.height, item);
}

// Which of a slice's four channels exist.
bvec4 has_channels(Shape shape, int slice) {
  return lessThan(4 * slice + ivec4(0, 1, 2, 3), ivec4(shape.channels));
}

// Where a slice's four channels lie in C order. Missing ones repeat the last.
ivec4 flat_indices(Shape shape, int pixel, int slice) {
  int outer = quotient(pixel, shape.inner);
  ivec4 channels = min(4 * slice + ivec4(0, 1, 2, 3), shape.channels - 1);
  return (outer * (shape.channels - 1) + channels) * shape.inner + pixel;
}

ivec2 pixel_and_channel(Shape shape, int index) {
  int plane = quotient(index, shape.inner), outer = quotient(plane, shape.channels);
  return ivec2(index + (outer - plane) * shape.inner, plane - outer * shape.channels);
}
