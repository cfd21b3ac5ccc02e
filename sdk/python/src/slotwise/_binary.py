"""Where the `slotwise` program is."""

import os
import shutil
from importlib import metadata

from .errors import Error


def find_binary(needed_by: str) -> str:
    """The one that `SLOTWISE_BIN` names, else that of the wheel `slotwise-cli`, else the first on the path."""
    named = os.environ.get("SLOTWISE_BIN")
    binary = shutil.which(named) if named else _of_the_wheel() or shutil.which("slotwise")
    if binary is None:
        problem = f"SLOTWISE_BIN names {named}, which cannot be run" if named else "slotwise is not on the path"
        remedy = "install the wheel slotwise-cli, or name the binary in SLOTWISE_BIN"
        raise Error(f"{problem}; {needed_by} needs the slotwise binary, so {remedy}")
    return os.path.abspath(binary)


def _of_the_wheel() -> str | None:
    """An environment that was not activated, as under systemd or in an editor, is not on the path."""
    try:
        files = metadata.files("slotwise-cli") or []
    except metadata.PackageNotFoundError:
        return None
    return next((shutil.which(str(file.locate())) for file in files if file.name == "slotwise"), None)
