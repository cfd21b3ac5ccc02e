"""Finds an app by its name, and the name of an app."""

import importlib
import importlib.machinery
import importlib.util
import sys
from types import ModuleType

from .._app import App
from .._messages import Description, Target
from ..errors import Error, InvalidArgument

_is_loading = False


def describe(app: App) -> Description:
    for definition in app.definitions.values():
        definition._signature.check_types()
    return Description(app.url, {kind: definition.light for kind, definition in app.definitions.items()})


def load(target: Target) -> App:
    global _is_loading
    _is_loading = True
    try:
        modules = [_import(name, target.script) for name in (target.module, *target.imports)]
    finally:
        _is_loading = False
    app = getattr(modules[0], target.attribute, None)
    if not isinstance(app, App):
        raise InvalidArgument(f"{target.module} has no slotwise.App called {target.attribute!r}; write MODULE:APP")
    if target.url is not None:
        app.url = target.url
    return app


def locate(app: App) -> Target:
    """Where another process finds this app, with all of its jobs."""
    homes = list(dict.fromkeys(definition.handler.__module__ for definition in app.definitions.values()))
    main = sys.modules["__main__"]
    script = main.__spec__.name if main.__spec__ else getattr(main, "__file__", None)
    # The main module last, since importing a script does the most.
    for name in sorted([*homes, *sys.modules], key=lambda name: name == "__main__"):
        for attribute, value in list(getattr(sys.modules.get(name), "__dict__", {}).items()):
            if value is app and (script or name != "__main__"):
                return Target(name, attribute, app.url, script, tuple(homes))
    raise InvalidArgument(
        "child processes cannot import this app; make it a global of a module, or pass light=True to the Worker"
    )


def refuse_while_loading() -> None:
    if _is_loading:
        raise Error('importing the app starts a worker; put that under `if __name__ == "__main__":`')


def _import(name: str, script: str | None) -> ModuleType:
    if name != "__main__" or script is None:
        return importlib.import_module(name)
    if "/" not in script and not script.endswith(".py"):
        return importlib.import_module(script)
    # Under another name, as multiprocessing does it, so that its `if __name__ == "__main__"` is false.
    alias = "__slotwise_main__"
    if alias not in sys.modules:
        loader = importlib.machinery.SourceFileLoader(alias, script)
        spec = importlib.util.spec_from_file_location(alias, script, loader=loader)
        assert spec is not None
        sys.modules[alias] = importlib.util.module_from_spec(spec)
        loader.exec_module(sys.modules[alias])
    return sys.modules[alias]
