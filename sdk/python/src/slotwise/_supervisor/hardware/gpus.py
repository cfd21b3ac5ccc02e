"""What CUDA calls the units of a worker's `gpu` device."""

import re
from collections.abc import Sequence

from ...errors import InvalidArgument

VISIBLE_DEVICES = "CUDA_VISIBLE_DEVICES"

_NUMBER = re.compile(r"[0-9]+")
_UUID = re.compile(r"(GPU|MIG)-.+")


def cuda_names(mask: str | None, units: Sequence[str]) -> dict[str, str]:
    """CUDA's name for each unit, given the worker's own mask.

    A child's mask replaces the worker's rather than narrows it, so it must name only what the worker's does. Units are
    all entries of that mask, or else all positions in it.
    """
    as_named = {unit: unit for unit in units}
    if mask is None or not units:
        return as_named
    visible = _visible(mask)
    if not visible:
        raise InvalidArgument(
            f"{VISIBLE_DEVICES}={mask!r} hides every GPU from this worker; unset it, or leave out --device gpu"
        )
    if all(any(_is_same_gpu(entry, unit) for entry in visible) for unit in units):
        return as_named
    at = {str(position): entry for position, entry in enumerate(visible)}
    # Under 1,2, another worker's unit 1 is GPU 1, which this one's unit 0 must then not be.
    is_ambiguous = any(at.get(entry, entry) != entry for entry in visible)
    if all(unit in at for unit in units) and (not is_ambiguous or len(units) == len(visible)):
        return {unit: at[unit] for unit in units}
    raise InvalidArgument(
        f"--device gpu={','.join(units)} is not within {VISIBLE_DEVICES}={mask}; "
        "name the units as that does, or unset it"
    )


def _visible(mask: str) -> list[str]:
    """CUDA reads a mask as far as the first entry that names no GPU, such as -1."""
    entries: list[str] = []
    for entry in map(str.strip, mask.split(",")):
        if entry in entries or not (_NUMBER.fullmatch(entry) or _UUID.fullmatch(entry)):
            break
        entries.append(entry)
    return entries


def _is_same_gpu(one: str, other: str) -> bool:
    """A UUID may be cut short, but not the instance numbers of `MIG-GPU-<uuid>/1/0`."""
    may_be_cut = all(_UUID.fullmatch(name) and "/" not in name for name in (one, other))
    return one == other or (may_be_cut and (one.startswith(other) or other.startswith(one)))
