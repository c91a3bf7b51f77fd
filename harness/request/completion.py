"""What the Tab key offers. Where that is nothing, the shell offers files."""

from collections.abc import Callable, Iterable

Completer = Callable[[str], list[str]]


def one_of(values: Iterable[str]) -> Completer:
    return lambda incomplete: [value for value in values if value.startswith(incomplete)]


def list_of(values: Iterable[str]) -> Completer:
    def complete(incomplete: str) -> list[str]:
        *chosen, last = incomplete.split(",")
        rest = (value for value in values if value not in chosen)
        return [",".join([*chosen, value]) for value in one_of(rest)(last)]

    return complete


def profiles(incomplete: str) -> list[str]:
    from device_profiles import all_profiles

    return one_of(profile.name for profile in all_profiles())(incomplete)


def devices(incomplete: str) -> list[str]:
    """No serials: a key press should not start an adb server."""
    return one_of(("host", "all"))(incomplete) + profiles(incomplete)
