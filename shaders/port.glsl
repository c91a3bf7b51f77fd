// The type of a model's input or output, numbered as in backend/ir/tensor.py.

const int FLOAT32 = 0, FLOAT16 = 1, INT32 = 2, INT64 = 3, UINT8 = 4, INT8 = 5;
#ifdef SHORTS
const int UINT16 = 6, INT16 = 7;
#endif
layout(constant_id = 3) const int PORT_TYPE = 0;
