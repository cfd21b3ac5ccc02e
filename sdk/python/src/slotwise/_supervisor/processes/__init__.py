"""The processes that run handlers, as the supervisor sees them. `_runner` is their own side."""
