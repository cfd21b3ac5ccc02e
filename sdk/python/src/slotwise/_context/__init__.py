"""What a handler knows of its attempt, and what it can do."""

from .backend import Rows
from .context import Context
from .values import Peer

__all__ = ["Context", "Peer", "Rows"]
