"""Profiles on the terminal."""

from collections.abc import Iterable

from device_profiles import SETTINGS, Profile
from harness.cli import terminal


def print_profiles(profiles: Iterable[Profile]) -> None:
    rows = (
        [p.name, p.precision, p.storage, str(p.workgroup), p.robust, p.description]
        for p in profiles
    )
    headers = ["profile", "precision", "storage", "workgroup", "robust", "for"]
    terminal.table(headers, rows, right=["workgroup"], optional=["robust", "workgroup"])


def print_profile(profile: Profile) -> None:
    terminal.paragraph(": ".join(filter(None, [profile.name, profile.description])))
    if profile.lineage[1:]:
        terminal.out.print(f"Inherits from {', then '.join(profile.lineage[1:])}.")
    terminal.out.print()
    settings = (
        [key, str(getattr(profile, key)).lower(), profile.reasons.get(key, "")] for key in SETTINGS
    )
    terminal.table(["setting", "value", "why"], (row for row in settings if row[1] != "none"))
    if profile.limits:
        terminal.out.print()
        limits = ([key, str(value)] for key, value in profile.limits.items())
        terminal.table(["limit", "value"], limits, right=["value"])
        terminal.out.print()
        terminal.paragraph(f"Source: {profile.limits_source or 'not given'}.")
