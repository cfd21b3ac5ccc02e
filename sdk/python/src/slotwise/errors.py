"""What slotwise raises. An error of the database has the driver's own as its `__cause__`."""

# Connection, read-only standby, idle transaction, rollback, resources, lock time-out, and operator intervention.
_TRANSIENT_SQLSTATES = ("08", "25006", "25P03", "40", "53", "55P03", "57")


class Error(Exception):
    """The base of slotwise's errors."""

    sqlstate: str | None = None

    @property
    def is_transient(self) -> bool:
        """Whether the same call may succeed later."""
        return self.sqlstate is not None and self.sqlstate.startswith(_TRANSIENT_SQLSTATES)


class InvalidArgument(Error, ValueError):
    """The message names the argument. Nothing was stored."""


class InvalidPayload(InvalidArgument):
    """A payload does not fit its handler's parameters. The message names the field."""


class InvalidResult(Error, ValueError):
    """A result does not fit its handler's return type. The message names the field."""


class LimitExceeded(Error):
    """The message names the limit. Nothing was stored."""


class NotFound(Error, LookupError):
    """There is no such job, batch, worker or daemon."""


class PermissionDenied(Error):
    """The role lacks the access level."""


class NotMigrated(Error):
    """The schema is missing or older than this package: run `slotwise migrate`."""


class DatabaseError(Error):
    """Postgres refused the call for a reason of its own, such as a deadlock."""

    @property
    def is_transient(self) -> bool:
        # How a standby that has yet to be promoted refuses to read an unlogged table.
        return super().is_transient or str(self).endswith("during recovery")


class Unreachable(Error):
    """The connection failed. The call may or may not have committed."""

    @property
    def is_transient(self) -> bool:
        return True


class AssignmentLost(Error):
    """The attempt no longer holds its job, so the database has refused what it wrote."""


class Replaced(Error):
    """Another worker has registered under this one's name."""


class NotCompleted(Error):
    """The job that was waited for failed, was cancelled or expired."""

    def __init__(self, job_id: int, state: str, error: str | None) -> None:
        super().__init__(job_id, state, error)
        self.job_id = job_id
        self.state = state
        self.error = error

    def __str__(self) -> str:
        return f"job {self.job_id} ended as {self.state}" + (f": {self.error}" if self.error else "")


class WaitTimeout(Error, TimeoutError):
    """The time to wait has passed. The job goes on."""
