/* Makes a kernel store wrong values, by editing the SPIR-V of its `store(at, value)` function. */
#include "strict.h"

enum { HEADER_WORDS = 5, ID_BOUND = 3, RGBA16F = 2, PACK_HALF = 58 };
enum {
  OP_NAME = 5, OP_EXT_INST = 12, OP_TYPE_FLOAT = 22, OP_TYPE_VECTOR = 23, OP_TYPE_IMAGE = 25,
  OP_CONSTANT = 43, OP_CONSTANT_COMPOSITE = 44, OP_FUNCTION = 54, OP_FUNCTION_PARAMETER = 55,
  OP_LOAD = 61, OP_COMPOSITE_EXTRACT = 81, OP_COMPOSITE_CONSTRUCT = 80, OP_CONVERT_S_TO_F = 111,
  OP_FCONVERT = 115, OP_FADD = 129, OP_FMUL = 133, OP_SELECT = 169, OP_FORD_EQUAL = 180,
  OP_TYPE_BOOL = 20, OP_TYPE_INT = 21, OP_COPY_OBJECT = 83,
};

#define EACH(in) for (const uint32_t *in = code + HEADER_WORDS; in < code + words; in += *in >> 16)
#define IS(in, op) ((*(in) & 0xffff) == (op))
#define EMIT(op, ...) do { \
    uint32_t operands[] = {__VA_ARGS__}; \
    *end++ = (1 + sizeof operands / 4) << 16 | (op); \
    end = mempcpy(end, operands, sizeof operands); \
  } while (0)
#define NEW_ID (out[ID_BOUND]++)

static uint32_t named(const uint32_t *code, size_t words, const char *start, size_t length) {
  EACH(in) if (IS(in, OP_NAME) && !strncmp((const char *)(in + 2), start, length)) return in[1];
  return 0;
}

static bool is_chosen(const uint32_t *code, size_t words) {
  for (const char *name = setting("in_shaders_with"); name && *name; name += strspn(name, " ")) {
    size_t length = strcspn(name, " "), absent = *name == '-';
    if ((named(code, words, name + absent, length - absent) == 0) != absent) return false;
    name += length;
  }
  bool half = false;
  EACH(in) half |= (IS(in, OP_TYPE_IMAGE) && in[8] == RGBA16F) || (IS(in, OP_TYPE_FLOAT) && in[2] == 16) ||
                   (IS(in, OP_EXT_INST) && in[4] == PACK_HALF);
  return half || !number("only_half", 0);
}

static uint32_t type_id(const uint32_t *code, size_t words, uint32_t op, uint32_t first, uint32_t second) {
  EACH(in) {
    uint32_t size = *in >> 16;
    if (IS(in, op) && (size < 3 || in[2] == first) && (size < 4 || in[3] == second)) return in[1];
  }
  return 0;
}

/* One number for all four channels, or four. */
static void read_channels(const char *key, float otherwise, uint32_t bits[4]) {
  char *rest = (char *)setting(key);
  float value = otherwise;
  for (int channel = 0; channel < 4; channel++) {
    if (rest && *rest) value = strtof(rest, &rest);
    memcpy(&bits[channel], &value, 4);
  }
}

size_t miscompile(const uint32_t *code, size_t words, uint32_t *out) {
  uint32_t store = named(code, words, "store(", 6);
  if (!store || !is_chosen(code, words)) return 0;
  uint32_t real = type_id(code, words, OP_TYPE_FLOAT, 32, 0), vec4 = type_id(code, words, OP_TYPE_VECTOR, real, 4);
  uint32_t integer = type_id(code, words, OP_TYPE_INT, 32, 1), truth = type_id(code, words, OP_TYPE_BOOL, 0, 0);
  uint32_t ivec2 = type_id(code, words, OP_TYPE_VECTOR, integer, 2), bvec4 = type_id(code, words, OP_TYPE_VECTOR, truth, 4);
  uint32_t *end = mempcpy(out, code, 4 * HEADER_WORDS);
  uint32_t constants[2] = {0}, zero = 0, parameters[2] = {0}, function = 0, count = 0;
  EACH(in) {
    if (IS(in, OP_FUNCTION) && !function) {
      if (!vec4) EMIT(OP_TYPE_VECTOR, vec4 = NEW_ID, real, 4);
      if (!bvec4) EMIT(OP_TYPE_VECTOR, bvec4 = NEW_ID, truth, 4);
      EMIT(OP_CONSTANT, real, zero = NEW_ID, 0);
      for (int i = 0; i < 2; i++) {
        uint32_t bits[4], ids[4];
        read_channels(i ? "plus" : "times", !i, bits);
        for (int channel = 0; channel < 4; channel++) EMIT(OP_CONSTANT, real, ids[channel] = NEW_ID, bits[channel]);
        EMIT(OP_CONSTANT_COMPOSITE, vec4, constants[i] = NEW_ID, ids[0], ids[1], ids[2], ids[3]);
      }
    }
    if (IS(in, OP_FUNCTION)) function = in[2];
    if (IS(in, OP_FUNCTION_PARAMETER) && function == store && count < 2) parameters[count++] = in[2];
    if (!(function == store && IS(in, OP_LOAD) && in[3] == parameters[1])) {
      end = mempcpy(end, in, 4 * (*in >> 16));
      continue;
    }
    uint32_t type = in[1], right = NEW_ID, scaled = NEW_ID, wrong = NEW_ID;
    EMIT(OP_LOAD, type, right, in[3]);
    if (type != vec4) {
      uint32_t narrow = right;
      EMIT(OP_FCONVERT, vec4, right = NEW_ID, narrow);
    }
    EMIT(OP_FMUL, vec4, scaled, right, constants[0]);
    EMIT(OP_FADD, vec4, wrong, scaled, constants[1]);
    if (number("only_first_column", 0)) {
      uint32_t at = NEW_ID, x = NEW_ID, as_float = NEW_ID, first = NEW_ID, all = NEW_ID, everywhere = wrong;
      EMIT(OP_LOAD, ivec2, at, parameters[0]);
      EMIT(OP_COMPOSITE_EXTRACT, integer, x, at, 0);
      EMIT(OP_CONVERT_S_TO_F, real, as_float, x);
      EMIT(OP_FORD_EQUAL, truth, first, as_float, zero);
      EMIT(OP_COMPOSITE_CONSTRUCT, bvec4, all, first, first, first, first);
      EMIT(OP_SELECT, vec4, wrong = NEW_ID, all, everywhere, right);
    }
    EMIT(type == vec4 ? OP_COPY_OBJECT : OP_FCONVERT, type, in[2], wrong);
  }
  return end - out;
}
