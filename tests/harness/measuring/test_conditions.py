from hypothesis import given, settings
from hypothesis import strategies as st

from backend.errors import ToolError
from harness.measuring.conditions import SEPARATOR, Conditions, parse_conditions, read_conditions
from tests.lab import battery, thermal


def parse(thermal="", battery="", power="", gpu="", cpu=""):
    return parse_conditions(f"\n{SEPARATOR}\n".join([thermal, battery, power, gpu, cpu]))


def test_every_reading():
    assert parse(
        thermal(skin=31.5, gpu=37.0),
        battery(level=77, celsius=27.4),
        "  mWakefulness=Dozing",
        "1094000000",
        "1950000\n3105000",
    ) == Conditions(
        throttled=False,
        thermal_status=0,
        skin_c=31.5,
        gpu_c=37.0,
        cpu_c=None,  # it is only in the stale block
        battery_c=27.4,
        battery_percent=77,
        charging=True,
        screen_on=False,
        gpu_mhz=1094,
        cpu_mhz=3105,
    )


def test_throttling_shows_in_the_status_or_in_a_processors_cooling_device():
    assert parse(thermal(status=1)).throttled
    assert parse(thermal(cooling=2)).throttled
    assert (
        parse(thermal(cooling=2).replace("mType=3, mName=gpu", "mType=1, mName=x")).throttled
        is False
    )


def test_sensors_that_are_off_or_are_no_thermometers_are_ignored():
    entries = [("NaN", 3), ("-3.4028235E38", 1), ("4400.0", 6), ("41.0", 0), ("44.5", 0)]
    lines = [f"\tTemperature{{mValue={v}, mType={t}, mName=a, mStatus=0}}" for v, t in entries]
    found = parse("\r\n".join(["Current temperatures from HAL:", *lines]))
    assert found == Conditions(cpu_c=44.5)


def test_an_empty_hal_block_does_not_take_the_next_blocks_values():
    text = "".join(line for line in thermal(cooling=4).splitlines(True) if "\tTemp" not in line)
    assert parse(text).skin_c is None


def test_battery_keys_are_matched_whole_and_frozen_values_are_unknown():
    text = "  Capacity level: 3\n  Max temperature: 600\n" + battery(level=50, charging=False)
    found = parse(battery=text)
    assert (found.battery_percent, found.battery_c, found.charging) == (50, 28, False)
    assert parse(battery="  (UPDATES STOPPED -- use 'reset')\n" + text) == Conditions()


def test_what_cannot_be_read_is_unknown():
    def unplugged(command):
        raise ToolError("gone")

    assert read_conditions(unplugged) == Conditions()
    assert parse_conditions("Can't find service: thermalservice") == Conditions()


@settings(derandomize=True, deadline=None, database=None)
@given(st.integers(0, 700), st.text(max_size=20))
def test_damaged_output_never_shows_the_stale_cached_temperature(cut, junk):
    text = thermal() + SEPARATOR + battery()
    assert parse_conditions(text[:cut] + junk).cpu_c is None
