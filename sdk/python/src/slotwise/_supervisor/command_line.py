"""The flags of `python -m slotwise worker`, its logs and its signals."""

import argparse
import asyncio
import contextlib
import json
import logging
import os
import re
import signal
from collections.abc import Sequence
from datetime import datetime, timezone
from typing import Any

from .._messages import Target
from ..errors import Error
from .life.life import Shutdown
from .settings import Settings, WorkerOptions
from .supervisor import supervise
from .waiting import logger

_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_DURATION = re.compile(rf"(\d+(?:\.\d+)?) *({'|'.join(sorted(_SECONDS, key=len, reverse=True))}) *")
_LEVELS = {"off": 100, "error": 40, "warn": 30, "info": 20, "debug": 10, "trace": 10}


def main(arguments: Sequence[str] | None = None) -> int:
    flags = vars(_parser().parse_args(arguments))
    _set_up_logs(flags["log_format"], flags["log_level"])
    for name in ("labels", "resources"):
        flags[name] = dict(flags[name] or ())
    flags["devices"], sizes = _lists(flags["devices"]), _lists(flags["device_memory"])
    flags["device_memory"] = {name: each[0] if len(each) == 1 else each for name, each in sizes.items()}
    if flags["database_url"]:
        # For the handlers' other apps and connections.
        os.environ["DATABASE_URL"] = flags["database_url"]
    module, attribute = flags["app"]
    options: Any = {name: flags.get(name) for name in WorkerOptions.__annotations__}
    try:
        asyncio.run(_work(Settings.of(options), Target(module, attribute, flags["database_url"])))
    except Error as error:
        logger.error("%s", error)
        return 1
    return 0


async def _work(settings: Settings, target: Target) -> None:
    shutdown = Shutdown()

    def on_signal() -> None:
        logger.info("stopping at once" if shutdown.asked.is_set() else "shutting down; signal again to stop at once")
        shutdown.ask(force=shutdown.asked.is_set())

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, on_signal)
    await supervise(settings, target, shutdown)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m slotwise")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    worker = commands.add_parser("worker", help="run an app's jobs", allow_abbrev=False)
    worker.add_argument("app", metavar="MODULE:APP", type=_app, help="where the app is, as in tasks:app")

    def value(flag: str, metavar: str, help: str, **more: Any) -> None:
        worker.add_argument(flag, metavar=metavar, help=help, **more)

    def repeated(flag: str, metavar: str, help: str, **more: Any) -> None:
        value(flag, metavar, f"{help}; repeat for more", action="append", dest=flag[2:] + "s", **more)

    def switch(flag: str, help: str) -> None:
        worker.add_argument(flag, help=help, action="store_true")

    value("--name", "NAME", "a name that lasts across restarts; a live worker's replaces it (default: HOST-PID)")
    switch("--take-over", "let the live worker of this name finish its jobs and exit, and use what they free")
    repeated("--kind", "KIND", "a kind of job to run (default: all of the app)")
    value("--slots", "N", "how many slots the worker has; a job takes one unless it asks for more", type=int)
    repeated("--label", "KEY=VALUE", "a label for selectors to match, such as zone=a", type=_label)
    repeated("--resource", "NAME=QUANTITY", "a resource that running jobs share, such as memory=16Gi", type=_pair)
    repeated("--device", "NAME=UNITS", "a resource whose units have names, such as gpu=0,1", type=_pair)
    value(
        "--device-memory",
        "NAME=SIZES",
        "the memory of a device's units, for jobs to ask for as gpu.memory: gpu=24Gi for all, or gpu=24Gi,80Gi",
        action="append",
        type=_pair,
    )
    switch("--detect-resources", "declare the cpu and memory of this machine or container, unless --resource does")
    switch("--detect-gpus", "declare this machine's NVIDIA GPUs as the device gpu; needs the slotwise binary")
    switch("--report-usage", "report the cpu, memory and detected GPUs in use, and take no jobs while one is scarce")
    repeated("--queue", "QUEUE", "a queue to serve (default: all of the pool)")
    value("--pool", "POOL", "the pool of workers to join")
    value("--address", "ADDRESS", "where the other members of a gang can reach this worker")
    switch("--light", "run every job on a thread or the event loop of one shared process")
    value("--prefetch", "N|auto", "hold so many more jobs than run at once, or as suits their length", type=_prefetch)
    switch("--poll-only", "use nothing that a transaction-mode pooler breaks")
    value("--grace-period", "DURATION", "how long jobs have to finish at shutdown (default: 10s)", type=_duration)
    value(
        "--kill-after",
        "DURATION",
        "how long a job has to end once told to stop (default: the grace period, but at most 2s at shutdown)",
        type=_duration,
    )
    value("--database-url", "URL", "the database (default: the app's URL, or else DATABASE_URL)")
    log_format = os.environ.get("SLOTWISE_LOG_FORMAT")
    worker.add_argument("--log-format", choices=["text", "json"], default=log_format, help="how to write logs")
    worker.add_argument("--log-level", choices=_LEVELS, default="info", help="the least severe level to log")
    return parser


def _app(text: str) -> tuple[str, str]:
    module, _, attribute = text.partition(":")
    if not module or module.startswith(".") or module.endswith(".py") or "/" in module:
        raise argparse.ArgumentTypeError(f"{text!r} names no module; for `app` in shop/tasks.py, write shop.tasks:app")
    return module, attribute or "app"


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} has no `=` between a name and a value")
    if "," in name or "=" in value.partition(",")[2]:
        logger.warning("%r is read as one name and one value; repeat the flag for more", text)
    return name.strip(), value.strip()


def _label(text: str) -> tuple[str, object]:
    """A value is a number or a boolean only if that keeps its text."""
    name, value = _pair(text)
    with contextlib.suppress(ValueError):
        parsed = json.loads(value)
        if isinstance(parsed, int | float) and json.dumps(parsed, allow_nan=False) == value:
            return name, parsed
    return name, value


def _lists(pairs: list[tuple[str, str]] | None) -> dict[str, list[str]]:
    """A flag that is repeated for one name adds to its list."""
    lists: dict[str, list[str]] = {}
    for name, entries in pairs or ():
        lists.setdefault(name, []).extend(entry.strip() for entry in entries.split(","))
    return lists


def _prefetch(text: str) -> int | str:
    if text != "auto" and not text.isdecimal():
        raise argparse.ArgumentTypeError("write a number of jobs, or auto")
    return text if text == "auto" else int(text)


def _duration(text: str) -> float:
    if text != "0" and (not text or _DURATION.sub("", text)):
        raise argparse.ArgumentTypeError("write a number and a unit, as in 500ms, 90s, 5m, 2h or 7d")
    return sum(float(number) * _SECONDS[unit] for number, unit in _DURATION.findall(text))


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        timestamp = datetime.fromtimestamp(record.created, timezone.utc).isoformat()
        return json.dumps({"timestamp": timestamp, "level": record.levelname, "message": super().format(record)})


def _set_up_logs(log_format: str | None, level: str) -> None:
    handler = logging.StreamHandler()
    text = logging.Formatter("%(asctime)s %(levelname)s %(message)s")
    handler.setFormatter(_JsonFormatter() if log_format == "json" else text)
    logging.getLogger().addHandler(handler)
    logger.setLevel(_LEVELS[level])
