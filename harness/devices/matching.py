"""Which profile a device gets, and what a GPU looks like under a profile's limits."""

from collections.abc import Mapping
from dataclasses import replace

from backend.gpu import FLOAT16, INTEGER_DOT, ROBUST_ACCESS, Gpu, Limits
from device_profiles import Profile, all_profiles, load_profile


def phone_profile(properties: Mapping[str, str]) -> Profile | None:
    return next((p for p in all_profiles() if p.matches_phone(properties)), None)


def family_profile(gpu: Gpu) -> Profile:
    families = (p for p in all_profiles() if not p.names_a_phone and p.gpu.vendor_id is not None)
    fitting = (family for family in families if family.matches_gpu(gpu.vendor_id, gpu.name))
    return next(fitting, None) or load_profile("generic")


def rehearsal_gpu(profile: Profile, gpu: Gpu | None) -> Gpu:
    """`gpu` held to the profile's limits as well as its own. With None, the profile's alone."""
    optional = {FLOAT16: profile.gpu.float16, INTEGER_DOT: profile.gpu.integer_dot}
    if gpu is None:
        limits = Limits(**{str(name): value for name, value in profile.limits.items()})
        return Gpu(
            name=profile.name,
            vendor_id=profile.gpu.vendor_id or 0,
            limits=limits,
            features=(ROBUST_ACCESS, *filter(optional.get, optional)),
            # Only a driver can say whether it has these, so nothing is ruled out here.
            linear_images=dict.fromkeys(("rgba32f", "rgba16f"), limits.image_2d),
        )
    tighter = {
        str(name): (max if name.endswith("alignment") else min)(value, getattr(gpu.limits, name))
        for name, value in profile.limits.items()
    }
    limits = replace(gpu.limits, **tighter)
    return replace(
        gpu,
        limits=limits,
        features=tuple(one for one in gpu.features if optional.get(one, True)),
        linear_images={
            kind: min(side, limits.image_2d) for kind, side in gpu.linear_images.items()
        },
    )
