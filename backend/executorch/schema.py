"""The fields that we read of ExecuTorch's program.fbs, Vulkan schema.fbs and flat_tensor.fbs."""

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

# Values that programs and delegates both have, in the same form.


class NullValue(FlatTable):
    pass


class IntValue(FlatTable):
    value = number(0, "q")


class DoubleValue(FlatTable):
    value = number(0, "d")


class BoolValue(FlatTable):
    value = number(0, "?")


class StringValue(FlatTable):
    value = text(0)


class DoubleList(FlatTable):
    items = numbers(0, "d")


class BoolList(FlatTable):
    items = numbers(0, "?")


class ValueList(FlatTable):
    places = numbers(0, "i")  # among the values before it. In a program, -1 is None


# The outer program.


class BoxedIntList(FlatTable):
    places = numbers(0, "q")  # as in a ValueList


class Allocation(FlatTable):
    memory_id = number(0, "I")
    offset_low = number(1, "I")
    offset_high = number(2, "I")


class ExtraTensorInfo(FlatTable):
    key = text(1)
    is_external = number(2, "b")


class TensorValue(FlatTable):
    scalar_type = number(0, "b")
    sizes = numbers(2, "i")
    dim_order = numbers(3, "B")  # its dimensions as they lie in memory
    constant_index = number(5, "I")  # 0 if it is no constant
    allocation = optional_table(6, Allocation)
    extra = optional_table(9, ExtraTensorInfo)


class ProgramValue(FlatTable):
    member = union(
        0,
        {
            1: NullValue,
            2: IntValue,
            3: BoolValue,
            4: DoubleValue,
            5: TensorValue,
            6: StringValue,
            7: BoxedIntList,
            8: DoubleList,
            9: BoolList,
            10: ValueList,
            11: ValueList,
        },
    )


class KernelCall(FlatTable):
    operator_index = number(0, "i")
    args = numbers(1, "i")


class DelegateCall(FlatTable):
    delegate_index = number(0, "i")
    args = numbers(1, "i")


class MoveCall(FlatTable):
    source = number(0, "i")
    target = number(1, "i")


class JumpCall(FlatTable):
    pass


class FreeCall(FlatTable):
    pass


class Instruction(FlatTable):
    member = union(0, {1: KernelCall, 2: DelegateCall, 3: MoveCall, 4: JumpCall, 5: FreeCall})


class InstructionChain(FlatTable):
    instructions = tables(2, Instruction)


class OperatorName(FlatTable):
    name = text(0)


class DataReference(FlatTable):
    in_segment = number(0, "b")
    index = number(1, "I")


class Delegate(FlatTable):
    backend = text(0)
    data = table(1, DataReference)


class Method(FlatTable):
    name = text(0)
    values = tables(2, ProgramValue)
    inputs = numbers(3, "i")
    outputs = numbers(4, "i")
    chains = tables(5, InstructionChain)
    operators = tables(6, OperatorName)
    delegates = tables(7, Delegate)


class InlineData(FlatTable):
    data = blob(0)


class DataSegment(FlatTable):
    offset = number(0, "Q")
    size = number(1, "Q")


class ConstantSegment(FlatTable):
    segment_index = number(0, "I")
    offsets = numbers(1, "Q")


class NamedData(FlatTable):
    key = text(0)
    segment_index = number(1, "I")


class ProgramRoot(FlatTable):
    methods = tables(1, Method)
    inline_constants = tables(2, InlineData)
    inline_delegates = tables(3, InlineData)
    segments = tables(4, DataSegment)
    constant_segment = optional_table(5, ConstantSegment)
    named_data = tables(7, NamedData)


# A .ptd file.


class WeightsRoot(FlatTable):
    segments = tables(1, DataSegment)
    named_data = tables(2, NamedData)


# A Vulkan delegate's graph.


class IntList(FlatTable):
    items = numbers(0, "q")


class SymbolicInt(FlatTable):
    value = number(0, "i")


class VulkanTensor(FlatTable):
    datatype = number(0, "B")
    dims = numbers(1, "I")
    constant_index = number(2, "i")  # negative if it is no constant


class VulkanValue(FlatTable):
    member = union(
        0,
        {
            1: NullValue,
            2: IntValue,
            3: DoubleValue,
            4: BoolValue,
            5: VulkanTensor,
            6: IntList,
            7: DoubleList,
            8: BoolList,
            9: ValueList,
            10: StringValue,
            11: SymbolicInt,
        },
    )


class VulkanCall(FlatTable):
    name = text(1)
    args = numbers(2, "i")


class VulkanConstant(FlatTable):
    offset = number(0, "Q")
    size = number(1, "Q")
    key = text(2)  # of the program's named data, if it lies there


class VulkanGraph(FlatTable):
    calls = tables(1, VulkanCall)
    values = tables(2, VulkanValue)
    inputs = numbers(3, "I")
    outputs = numbers(4, "I")
    constants = tables(5, VulkanConstant)
