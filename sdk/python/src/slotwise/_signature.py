"""A handler's parameters and return type, as the shapes of its payload and result."""

import inspect
from collections.abc import Callable
from functools import cached_property
from types import SimpleNamespace
from typing import Any, get_type_hints

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError, with_config
from pydantic.fields import FieldInfo
from typing_extensions import NotRequired, TypedDict

from . import _json
from .errors import InvalidPayload, InvalidResult

Arguments = tuple[tuple[Any, ...], dict[str, Any]]

_ERRORS_SHOWN = 5
# The commonest results need no validation, which would be a tenth of the cost of a light job.
_ACCEPTING_NONE = (None, "None", inspect.Signature.empty)


class Signature:
    """The payload is an object with a key for each parameter, or the value of a sole positional-only parameter.

    Annotations are read at first use, so they may name types that are defined after the handler.
    """

    def __init__(self, kind: str, handler: Callable[..., Any]) -> None:
        self._kind = kind
        self._globals = getattr(inspect.unwrap(handler), "__globals__", {})
        signature = inspect.signature(handler)
        parameters = list(signature.parameters.values())
        if not parameters or parameters[0].kind > inspect.Parameter.POSITIONAL_OR_KEYWORD:
            raise TypeError(f"the handler of {kind} must take the context as its first parameter")
        if inspect.isgeneratorfunction(handler) or inspect.isasyncgenfunction(handler):
            raise TypeError(f"the handler of {kind} must return its result, not yield")
        self._context_name = parameters[0].name
        self._parameters = parameters[1:]
        for parameter in self._parameters:
            if isinstance(parameter.default, FieldInfo):
                raise TypeError(f"the handler of {kind} must write `{parameter.name}: Annotated[type, Field(...)]`")
        self._signature = signature.replace(parameters=self._parameters)
        kinds = [parameter.kind for parameter in self._parameters]
        self._takes_whole_payload = kinds == [inspect.Parameter.POSITIONAL_ONLY]
        has_unnamed = inspect.Parameter.POSITIONAL_ONLY in kinds or inspect.Parameter.VAR_POSITIONAL in kinds
        if has_unnamed and not self._takes_whole_payload:
            raise TypeError(f"the handler of {kind} must take named parameters, or one positional-only payload")

    def check_types(self) -> None:
        """Raises a TypeError now, and not when a handler has done its work, if a type cannot be used."""
        _ = self._payload_type, self._result_type

    def payload_of(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Defaults are left out, so those of the worker's version apply."""
        payload = kwargs
        if args or self._takes_whole_payload:
            try:
                given = self._signature.bind(*args, **kwargs)
            except TypeError as cause:
                raise self._invalid_call(cause, args, kwargs) from None
            if self._takes_whole_payload:
                given.apply_defaults()
                payload = given.args[0]
            else:
                payload = dict(zip(self._signature.parameters, args, strict=False)) | kwargs
        try:
            return _plain(self._payload_type, payload)
        except ValueError as cause:
            raise self._invalid_call(cause, args, kwargs) from None

    def decode_payload(self, text: str) -> Arguments:
        try:
            payload = self._payload_type.validate_python(_json.loads(text), strict=False)
        except ValueError as cause:
            raise self._invalid_payload(cause) from None
        return ((payload,), {}) if self._takes_whole_payload else ((), payload)

    def encode_result(self, result: object) -> str:
        if result is None and self._signature.return_annotation in _ACCEPTING_NONE:
            return "null"
        if inspect.iscoroutine(result):
            result.close()
            raise InvalidResult(f"{self._kind} returned a coroutine; await it, also in a decorator round the handler")
        try:
            return _json.dumps(_plain(self._result_type, result))
        except ValueError as cause:
            raise self._invalid_result(cause) from None

    def read_result(self, result: object) -> Any:
        try:
            return self._result_type.validate_python(result, strict=False)
        except ValueError as cause:
            raise self._invalid_result(cause) from None

    @cached_property
    def _payload_type(self) -> TypeAdapter[Any]:
        if self._takes_whole_payload:
            return self._adapter(self._resolve(self._parameters[0].annotation))
        fields: dict[str, Any] = {}
        config = ConfigDict(extra="forbid")
        for parameter in self._parameters:
            if parameter.kind is parameter.VAR_KEYWORD:
                config["extra"] = "allow"
            else:
                hint = self._resolve(parameter.annotation)
                fields[parameter.name] = hint if parameter.default is parameter.empty else NotRequired[hint]
        make_typed_dict: Any = TypedDict
        return self._adapter(with_config(config)(make_typed_dict("Payload", fields)))

    @cached_property
    def _result_type(self) -> TypeAdapter[Any]:
        return self._adapter(self._resolve(self._signature.return_annotation))

    def _resolve(self, annotation: object) -> Any:
        """One at a time, since the context's type may be imported only for the type checker."""
        if annotation is inspect.Parameter.empty:
            return Any
        holder = SimpleNamespace(__annotations__={"value": annotation})
        try:
            return get_type_hints(holder, self._globals, include_extras=True)["value"]
        except NameError as cause:
            raise TypeError(f"the types of {self._kind} must be known to its module at run time: {cause}") from None

    def _adapter(self, hint: Any) -> TypeAdapter[Any]:
        try:
            return TypeAdapter(hint)
        except PydanticUserError as cause:
            raise TypeError(f"{self._kind} takes or returns a type that cannot travel as JSON: {cause}") from None

    def _invalid_call(self, cause: Exception, args: tuple[Any, ...], kwargs: dict[str, Any]) -> InvalidPayload:
        """Points out a handler that was written without a parameter for the context."""
        error = self._invalid_payload(cause)
        if self._context_name in kwargs or len(args) == len(self._parameters) + 1:
            return InvalidPayload(f"{error}; the handler's first parameter, `{self._context_name}`, gets the context")
        return error

    def _invalid_payload(self, cause: Exception) -> InvalidPayload:
        return InvalidPayload(f"the payload does not fit {self._kind}: {_describe(cause)}")

    def _invalid_result(self, cause: Exception) -> InvalidResult:
        return InvalidResult(f"the result does not fit {self._kind}: {_describe(cause)}")


def _plain(shape: TypeAdapter[Any], value: object) -> Any:
    # Pydantic's JSON mode would turn a Decimal into a string.
    return shape.dump_python(shape.validate_python(value), by_alias=True, round_trip=True, warnings="error")


def _describe(cause: Exception) -> str:
    """Leaves out the values, which may be large or secret."""
    if not isinstance(cause, ValidationError):
        return str(cause)
    problems = [
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" if problem["loc"] else problem["msg"]
        for problem in cause.errors()[:_ERRORS_SHOWN]
    ]
    if cause.error_count() > _ERRORS_SHOWN:
        problems.append(f"and {cause.error_count() - _ERRORS_SHOWN} more")
    return "; ".join(problems)
