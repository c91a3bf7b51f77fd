"""Virtual phones: real adbd and a real adb server, in namespaces that nothing else can reach."""

from tests.lab.lab import Lab, build_tools
from tests.lab.listing_server import ListingServer
from tests.lab.phone import VirtualPhone, battery, thermal, wait_until

__all__ = [
    "Lab",
    "ListingServer",
    "VirtualPhone",
    "battery",
    "build_tools",
    "thermal",
    "wait_until",
]
