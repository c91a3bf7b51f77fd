"""The fields that we read of LiteRT's schema.fbs."""

from backend.flatbuffer import (
    FlatTable,
    blob,
    number,
    numbers,
    optional_table,
    table,
    tables,
    text,
    union,
)

# The file's structure.


class BlockQuantization(FlatTable):
    scales = number(0, "i")  # the index of a tensor
    zero_points = number(1, "i")  # likewise, or negative
    block_size = number(2, "i")


class QuantizationTable(FlatTable):
    scales = numbers(2, "f")
    zero_points = numbers(3, "q")
    details_kind = number(4, "B")
    blocks = table(5, BlockQuantization)
    axis = number(6, "i")


class Int32Vector(FlatTable):
    values = numbers(0, "i")


class Uint16Vector(FlatTable):
    values = numbers(0, "H")


class Uint8Vector(FlatTable):
    values = numbers(0, "B")


INDEX_VECTORS: dict[int, type[FlatTable]] = {1: Int32Vector, 2: Uint16Vector, 3: Uint8Vector}


class SparseAxis(FlatTable):
    is_compressed = number(0, "b")
    dense_size = number(1, "i")
    segments = union(2, INDEX_VECTORS)
    indices = union(4, INDEX_VECTORS)


class Sparsity(FlatTable):
    order = numbers(0, "i")  # of the axes as they are stored. Those past the rank are a block's
    blocked_axes = numbers(1, "i")
    axes = tables(2, SparseAxis)


class TensorTable(FlatTable):
    shape = numbers(0, "i")
    type = number(1, "B")
    buffer = number(2, "I")
    name = text(3)
    quantization = optional_table(4, QuantizationTable)
    sparsity = optional_table(6, Sparsity)
    dynamic_shape = numbers(7, "i")  # with -1 for each size that may change
    external_buffer = number(10, "I")


class CompositeOptions(FlatTable):
    subgraph = number(1, "i")  # does the same work with plain operators


class Operator(FlatTable):
    code = number(0, "I")
    inputs = numbers(1, "i")  # -1 for one that is left out
    outputs = numbers(2, "i")
    custom_options = blob(5)
    composite = table(12, CompositeOptions)


OPTIONS_SLOT = 4  # of an Operator. The table's kind follows from the operator's


class OperatorCode(FlatTable):
    old_builtin = number(0, "b")
    custom = text(1)
    version = number(2, "i", 1)
    builtin = number(3, "i")


class Subgraph(FlatTable):
    tensors = tables(0, TensorTable)
    inputs = numbers(1, "i")
    outputs = numbers(2, "i")
    operators = tables(3, Operator)


class BufferTable(FlatTable):
    data = blob(0)
    offset = number(1, "Q")  # in the file, if it is over 1
    size = number(2, "Q")


class SignaturePort(FlatTable):
    name = text(0)
    tensor = number(1, "I")


class Signature(FlatTable):
    inputs = tables(0, SignaturePort)
    outputs = tables(1, SignaturePort)
    name = text(2)
    subgraph = number(4, "I")


class ModelRoot(FlatTable):
    codes = tables(1, OperatorCode)
    subgraphs = tables(2, Subgraph)
    buffers = tables(4, BufferTable)
    signatures = tables(7, Signature)


# The options of operators. One class serves all the tables that begin alike.


class WindowOptions(FlatTable):
    is_valid = number(0, "b")  # the padding: VALID, or else SAME
    stride_x = number(1, "i")
    stride_y = number(2, "i")


class ConvOptions(WindowOptions):
    activation = number(3, "B")
    dilation_x = number(4, "i", 1)
    dilation_y = number(5, "i", 1)


class DepthwiseOptions(ConvOptions):
    activation = number(4, "B")
    dilation_x = number(5, "i", 1)
    dilation_y = number(6, "i", 1)


class TransposeConvOptions(WindowOptions):
    activation = number(3, "B")


class PoolOptions(WindowOptions):
    width = number(3, "i")
    height = number(4, "i")
    activation = number(5, "B")


class ActivationOptions(FlatTable):
    activation = number(0, "B")


class FullyConnectedOptions(ActivationOptions):
    is_shuffled = number(1, "b")
    keeps_axes = number(2, "?")


class ConcatenationOptions(FlatTable):
    axis = number(0, "i")
    activation = number(1, "B")


class IntegerOptions(FlatTable):
    first = number(0, "i")
    second = number(1, "i")


class FlagOptions(FlatTable):
    first = number(0, "?")
    second = number(1, "?")


class FactorOptions(FlatTable):
    factor = number(0, "f")


class ListOptions(FlatTable):
    values = numbers(0, "i")


class BilinearOptions(FlatTable):
    aligns_corners = number(2, "?")
    half_pixel = number(3, "?")


class NearestOptions(BilinearOptions):
    aligns_corners = number(0, "?")
    half_pixel = number(1, "?")


class ResponseNormOptions(FlatTable):
    radius = number(0, "i")
    bias = number(1, "f")
    alpha = number(2, "f")
    beta = number(3, "f")


class StridedSliceOptions(FlatTable):
    """Each mask has a bit for each entry of the slice."""

    open_starts = number(0, "i")
    open_ends = number(1, "i")
    ellipsis = number(2, "i")
    new_axes = number(3, "i")
    dropped_axes = number(4, "i")
    ends_are_lengths = number(5, "?")
