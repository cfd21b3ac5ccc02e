"""Calls a handler inside its middleware, and says what its end means."""

import os
import traceback
from contextlib import AbstractContextManager, ExitStack, nullcontext

from .. import _tracing
from .._context import Context
from .._endings import Backpressure, GiveUp, Snooze, Stopped
from .._messages import HANDED_BACK, MAX_JSON_CHARACTERS, NOT_COMMITTED, Outcome, failed
from ..errors import InvalidPayload, InvalidResult

# Longer than anyone means, and short enough for a timestamp.
_LONGEST_SNOOZE = 100 * 365 * 86400.0
_NO_MIDDLEWARE = nullcontext()
_NULL: Outcome = ("complete", None, 0.0)


def call(context: Context) -> Outcome:
    """Raises what the handler does. An error that middleware swallows completes the job with no result."""
    definition, outcome = context._definition, _NULL
    with _middleware(context):
        args, kwargs = definition.decode_payload(context._assignment.payload)
        outcome = _of_result(context, definition.handler(context, *args, **kwargs))
    return outcome


async def call_async(context: Context) -> Outcome:
    definition, outcome = context._definition, _NULL
    with _middleware(context):
        args, kwargs = definition.decode_payload(context._assignment.payload)
        outcome = _of_result(context, await definition.handler(context, *args, **kwargs))
    return outcome


def outcome_of_error(context: Context, error: BaseException) -> Outcome:
    if isinstance(error, Snooze):
        return ("snooze", None, max(0.0, min(error.seconds, _LONGEST_SNOOZE)))
    if isinstance(error, Backpressure):
        return HANDED_BACK
    if isinstance(error, Stopped):
        return failed(f"stopped: {error.reason}")
    if isinstance(error, GiveUp | _UnfitResult):
        return failed(str(error) or str(error.__cause__ or "the handler gave up"), retry=False)
    if isinstance(error, InvalidPayload) and not _frames_of_handler(error):
        # It is retried, since the next worker may be a newer build.
        return failed(str(error))
    if context.stop_reason is not None and not isinstance(error, Exception):
        return failed(f"stopped: {context.stop_reason}")
    return failed(explain(error))


def explain(error: BaseException) -> str:
    """The error first, since lists show only the start of it, and then the traceback."""
    summary = next(line for line in traceback.format_exception_only(error) if not line.startswith(" ")).strip()
    frames = _frames_of_handler(error)
    if not frames and not isinstance(error, SyntaxError):
        return summary
    details = traceback.TracebackException.from_exception(error)
    details.stack = traceback.StackSummary.from_list(frames)
    return f"{summary}\n\n{''.join(details.format()).rstrip()}"


class _UnfitResult(InvalidResult):
    """Fails the job for good: a retry would repeat the work to the same end."""


def _of_result(context: Context, result: object) -> Outcome:
    if context._completed_in_transaction:
        return NOT_COMMITTED
    try:
        text = context._definition.encode_result(result)
    except InvalidResult as error:
        raise _UnfitResult(str(error)) from error
    if len(text) > MAX_JSON_CHARACTERS:
        raise _UnfitResult(f"the result has {len(text)} characters; the limit is 16 MiB")
    return _NULL if text == "null" else ("complete", text, 0.0)


def _middleware(context: Context) -> AbstractContextManager[object]:
    app = context._definition.app
    if not app._run_middleware and not app.opentelemetry:
        return _NO_MIDDLEWARE
    with ExitStack() as stack:
        if app.opentelemetry:
            stack.enter_context(_tracing.run_span(context.kind, context.job_id, context.attempt, context.metadata))
        for middleware in app._run_middleware:
            stack.enter_context(middleware(context))
        return stack.pop_all()


def _frames_of_handler(error: BaseException) -> list[traceback.FrameSummary]:
    """The traceback from where it leaves this package and the import system."""
    frames = list(traceback.extract_tb(error.__traceback__))
    package = os.path.dirname(os.path.dirname(__file__)) + os.sep
    while frames and (frames[0].filename.startswith(package) or "importlib" in frames[0].filename):
        del frames[0]
    return frames
