// Declares one input. tensors.glsl includes this file for each, with NAME, BINDING, FORMAT and
// IMAGE defined. For the name src, it gives:
//
//   src_texel(pixel, slice)   four channels
//   src_holding(index)        the four that hold element `index` of the tensor's C order
//   src_element(index)        that element
//   src_load(address)         four channels, for loops that work out their own addresses
//   src_integer(index)        an element, exactly, if the tensor holds integers

#if IMAGE && FORMAT == FLOAT
layout(binding = BINDING) uniform highp sampler2D OF_NAME(_image);
#elif IMAGE
layout(binding = BINDING) uniform IMAGE_QUALIFIER sampler2D OF_NAME(_image);
#else
layout(binding = BINDING) restrict readonly buffer OF_NAME(_buffer) {
#if FORMAT == HALF
  uvec2 OF_NAME(_data)[];
#elif FORMAT == FLOAT
  highp vec4 OF_NAME(_data)[];
#elif FORMAT == BYTES
  int OF_NAME(_data)[];
#else
  ivec4 OF_NAME(_data)[];
#endif
};
#endif

real4 OF_NAME(_load)(ivec2 at) {
#if IMAGE
  return real4(texelFetch(OF_NAME(_image), at, 0));
#elif FORMAT == HALF
  return from_halves(OF_NAME(_data)[at.x]);
#elif FORMAT == BYTES
  return from_bytes(OF_NAME(_levels), OF_NAME(_data)[at.x]);
#else
  return real4(OF_NAME(_data)[at.x]);
#endif
}

real4 OF_NAME(_texel)(int pixel, int slice) {
  return OF_NAME(_load)(texel_at(IMAGE == 1, NAME, pixel, slice));
}

real4 OF_NAME(_holding)(int index) {
  ivec2 place = pixel_and_channel(NAME, index);
  return OF_NAME(_texel)(place.x, place.y >> 2);
}

real OF_NAME(_element)(int index) {
  return OF_NAME(_holding)(index)[pixel_and_channel(NAME, index).y & 3];
}

#if FORMAT == INT
int OF_NAME(_integer)(int index) {
  ivec2 place = pixel_and_channel(NAME, index);
  return OF_NAME(_data)[texel_at(false, NAME, place.x, place.y >> 2).x][place.y & 3];
}
#endif

#undef NAME
#undef BINDING
#undef FORMAT
#undef IMAGE
