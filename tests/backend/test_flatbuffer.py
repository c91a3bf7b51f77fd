"""Declared schemas, against what the flatbuffers library writes."""

import flatbuffers
import pytest

from backend.flatbuffer import FlatTable, number, optional_table, table, text, union


class Leaf(FlatTable):
    name = text(0)


class Root(FlatTable):
    stride = number(0, "i", default=1)
    member = union(1, {2: Leaf})
    spare = optional_table(3, Leaf)
    required = table(4, Leaf)


def written(stride=1, kind=2):
    builder = flatbuffers.Builder()
    name = builder.CreateString("leaf")
    builder.StartObject(1)
    builder.PrependUOffsetTRelativeSlot(0, name, 0)
    leaf = builder.EndObject()
    builder.StartObject(3)
    builder.PrependInt32Slot(0, stride, 1)  # left out if it is the default
    builder.PrependUint8Slot(1, kind, 0)
    builder.PrependUOffsetTRelativeSlot(2, leaf, 0)
    builder.Finish(builder.EndObject())
    return Root(memoryview(builder.Output()))


@pytest.mark.parametrize("stride", [-3, 0, 1])
def test_fields_are_read_by_name_and_absent_ones_take_their_default(stride):
    root = written(stride)
    assert (root.stride, root.member.name, root.spare) == (stride, "leaf", None)


def test_a_missing_table_or_an_unknown_member_is_refused():
    with pytest.raises(ValueError, match="missing"):
        _ = written().required
    with pytest.raises(ValueError, match="unknown kind 7"):
        _ = written(kind=7).member
