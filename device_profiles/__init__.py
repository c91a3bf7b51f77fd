"""What vkbench knows about phones and GPU families: one TOML file each."""

from device_profiles.loader import ProfileError, all_profiles, load_profile, nearest_names
from device_profiles.profile import SETTINGS, Profile

__all__ = ["SETTINGS", "Profile", "ProfileError", "all_profiles", "load_profile", "nearest_names"]
