// Where a slice's four channels lie in a tensor's C order.
ivec4 flat_indices(Shape shape, int pixel, int slice) {
  int area = shape.height * shape.width, item = quotient(pixel, area);
  ivec4 channels = min(4 * slice + ivec4(0, 1, 2, 3), shape.channels - 1);
  return (item * shape.channels + channels) * area + pixel - item * area;
}
