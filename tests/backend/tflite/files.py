"""Writes small .tflite files through LiteRT's own schema, and runs them in its interpreter."""

import io
import zipfile
from dataclasses import dataclass

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

# The options of each operator whose table is not named after it.
OPTIONS = {
    **dict.fromkeys(("MAX_POOL_2D", "AVERAGE_POOL_2D", "L2_POOL_2D"), "Pool2D"),
    **dict.fromkeys(("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"), "Reducer"),
    **dict.fromkeys(("REDUCE_ANY", "REDUCE_ALL"), "Reducer"),
    "BATCH_MATMUL": "BatchMatMul",
    "L2_NORMALIZATION": "L2Norm",
}
STEP_1 = {"strideW": 1, "strideH": 1}


@dataclass(frozen=True)
class Ref:
    index: int


class Net:
    """An operand is a Ref, an array, integers, a tuple for seeded weights of that shape, or None.

    What no operator reads is an output.
    """

    def __init__(self):
        self.model = schema.ModelT()
        self.model.version, self.model.buffers = 3, [schema.BufferT()]
        self.model.operatorCodes, self.model.subgraphs, self.model.signatureDefs = [], [], []
        self.feeds, self.chance = [], np.random.default_rng(0)
        self.new_subgraph()

    def new_subgraph(self):
        self.graph = graph = schema.SubGraphT()
        graph.tensors, graph.operators, graph.inputs, graph.outputs = [], [], [], []
        self.model.subgraphs.append(graph)

    def tensor(self, shape=(), dtype="float32", levels=None, data=None, name=None, **fields):
        """`levels` is a scale and a zero point, or a scale for each index of an axis."""
        tensor = schema.TensorT()
        tensor.name = f"tensor_{len(self.graph.tensors)}" if name is None else name
        tensor.shape, tensor.type = list(shape), getattr(schema.TensorType, str(dtype).upper())
        if levels:
            (scale, other), found = levels, schema.QuantizationParametersT()
            found.scale = np.ravel(scale).tolist()
            found.zeroPoint = [0] * len(scale) if np.ndim(scale) else [other]
            found.quantizedDimension = other if np.ndim(scale) else 0
            tensor.quantization = found
        if data is not None:
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT())
            self.model.buffers[-1].data = np.frombuffer(data.tobytes(), np.uint8)
        vars(tensor).update(fields)
        self.graph.tensors.append(tensor)
        return Ref(len(self.graph.tensors) - 1)

    def input(self, *shape, dtype="float32", below=None, **fields):
        if "float" in dtype:
            self.feeds.append(self.chance.standard_normal(shape).astype(dtype))
        else:
            ends = (0, below) if below else (max(-128, np.iinfo(dtype).min), 128)
            self.feeds.append(self.chance.integers(*ends, shape).astype(dtype))
        ref = self.tensor(shape, dtype, **fields)
        self.graph.inputs.append(ref.index)
        return ref

    def constant(self, value, levels=None):
        if isinstance(value, tuple):
            value = self.chance.standard_normal(value).astype(np.float32) / 2
        elif not isinstance(value, np.ndarray | np.generic):
            value = np.array(value, np.int32)
        return self.tensor(value.shape, value.dtype, levels, value)

    def codes(self, shape, levels, dtype="int8"):
        low, high = (0, 256) if dtype == "uint8" else (-127, 128)
        return self.constant(self.chance.integers(low, high, shape).astype(dtype), levels)

    def op(self, name, *operands, out=None, count=1, custom=None, version=1, **options):
        """`out` is the arguments of `tensor` for the results. `custom` makes a custom operator."""
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, name if custom is None else "CUSTOM")
        code.deprecatedBuiltinCode, code.version = min(code.builtinCode, 127), version
        if custom is not None:
            code.customCode, operator.customOptions = name, list(custom)
        elif options:
            kind = OPTIONS.get(name, name.title().replace("_", "")) + "Options"
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            operator.builtinOptions = getattr(schema, f"{kind}T")()
            assert set(options) <= set(vars(operator.builtinOptions))
            vars(operator.builtinOptions).update(options)
        refs = [o if o is None or isinstance(o, Ref) else self.constant(o) for o in operands]
        described = out if isinstance(out, list) else [out or {}] * count
        results = [self.tensor(**fields) for fields in described]
        operator.opcodeIndex = len(self.model.operatorCodes)
        operator.inputs = [ref.index if ref else -1 for ref in refs]
        operator.outputs = [ref.index for ref in results]
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        kept = [index for index in self.graph.outputs if index not in operator.inputs]
        self.graph.outputs = kept + operator.outputs
        return results[0] if len(results) == 1 else results

    def sign(self, name, inputs, outputs):
        def ports(names, indices):
            return [schema.TensorMapT(*pair) for pair in zip(names, indices, strict=True)][::-1]

        signature = schema.SignatureDefT()
        signature.signatureKey, signature.subgraphIndex = name, len(self.model.subgraphs) - 1
        signature.inputs = ports(inputs, self.graph.inputs)
        signature.outputs = ports(outputs, self.graph.outputs)
        self.model.signatureDefs.append(signature)

    def content(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def interpret(self):
        """LiteRT's outputs. Its shapes go into the file, as a converter would leave them."""
        kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        interpreter = Interpreter(
            model_content=self.content(), experimental_op_resolver_type=kernels
        )
        interpreter.allocate_tensors()
        first = self.model.subgraphs[0]
        for index, array in zip(first.inputs, self.feeds, strict=False):
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        for found in interpreter.get_tensor_details():
            if found["index"] < len(first.tensors):
                first.tensors[found["index"]].shape = found["shape"].tolist()
        return [interpreter.get_tensor(index) for index in first.outputs]


def classifier():
    """Half weights, a quantized layer and a signature, with every shape written out."""
    n = Net()
    image = n.input(1, 6, 6, 3, name="serving_default_image:0")
    weights = n.op("DEQUANTIZE", n.chance.standard_normal((4, 3, 3, 3)).astype(np.float16))
    padded = n.op("PAD", image, [[0, 0], [1, 1], [1, 1], [0, 0]])
    features = n.op("CONV_2D", padded, weights, (4,), strideW=2, strideH=2, padding=1)
    pooled = n.op("MEAN", features, [1, 2], out={"name": "pooled"}, keepDims=False)
    matrix = n.op("DEQUANTIZE", n.codes((3, 4), (0.01, 0)))
    n.op("SOFTMAX", n.op("FULLY_CONNECTED", pooled, matrix, (3,), keepNumDims=False), beta=1.0)
    n.sign("classify", ["image"], ["scores"])
    n.expected = n.interpret()
    return n


def bundle(files, compression=zipfile.ZIP_STORED):
    """As MediaPipe writes a .task, with padding before the archive."""
    with zipfile.ZipFile(data := io.BytesIO(), "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return bytes(2) + data.getvalue()
