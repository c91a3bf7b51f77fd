/* lavapipe ignores RelaxedPrecision. On request, each relaxed result is rounded to half. */
#include "strict.h"

enum { HEADER_WORDS = 5, ID_BOUND = 3, RELAXED_PRECISION = 0 };
enum {
  OP_EXT_INST = 12, OP_TYPE_FLOAT = 22, OP_TYPE_VECTOR = 23, OP_DECORATE = 71, OP_QUANTIZE_TO_F16 = 116,
  OP_FADD = 129, OP_FSUB = 131, OP_FMUL = 133, OP_FDIV = 136, OP_VECTOR_TIMES_SCALAR = 142, OP_DOT = 148,
};

static bool is_arithmetic(uint32_t op) {
  return op == OP_FADD || op == OP_FSUB || op == OP_FMUL || op == OP_FDIV || op == OP_DOT ||
         op == OP_VECTOR_TIMES_SCALAR || op == OP_EXT_INST;
}

/* Returns the number of words written. An instruction is its size and op, its type, its result... */
static size_t round_relaxed(const uint32_t *code, size_t words, uint32_t *out) {
  struct { bool relaxed, float32; } *ids = calloc(code[ID_BOUND], sizeof *ids);
  uint32_t *end = mempcpy(out, code, 4 * HEADER_WORDS);
  for (const uint32_t *in = code + HEADER_WORDS; in < code + words; in += *in >> 16) {
    uint32_t op = *in & 0xffff, *copy = end;
    end = mempcpy(end, in, 4 * (*in >> 16));
    if (op == OP_DECORATE && in[2] == RELAXED_PRECISION) ids[in[1]].relaxed = true;
    if (op == OP_TYPE_FLOAT) ids[in[1]].float32 = in[2] == 32;
    if (op == OP_TYPE_VECTOR) ids[in[1]].float32 = ids[in[2]].float32;
    if (is_arithmetic(op) && ids[in[1]].float32 && ids[in[2]].relaxed) {
      copy[2] = out[ID_BOUND]++;
      end = mempcpy(end, ((uint32_t[]){4 << 16 | OP_QUANTIZE_TO_F16, in[1], in[2], copy[2]}), 16);
    }
  }
  free(ids);
  return end - out;
}

VkResult strict_CreateShaderModule(VkDevice device, const VkShaderModuleCreateInfo *info,
                                   const VkAllocationCallbacks *allocator, VkShaderModule *module) {
  uint32_t *code = malloc(2 * info->codeSize);
  VkShaderModuleCreateInfo rounded = *info;
  if (number("honour_mediump", 0)) {
    rounded.pCode = code;
    rounded.codeSize = 4 * round_relaxed(info->pCode, info->codeSize / 4, code);
  }
  VkResult result = real.CreateShaderModule(device, &rounded, allocator, module);
  if (result == VK_SUCCESS) note_shader(*module, rounded.pCode, rounded.codeSize);
  free(code);
  return result;
}
