"""JSON in which a number keeps every digit: one that a float would round is read as a Decimal."""

import dataclasses
import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from pydantic import BaseModel, Secret, SecretBytes, SecretStr
from pydantic_core import to_jsonable_python


class _PaddedFloat(float):
    """A number such as 1.10. Pydantic makes a Decimal from a float's text, so that keeps its trailing zeros."""

    text: str

    def __str__(self) -> str:
        return self.text


def _read_fraction(text: str) -> float | Decimal:
    number = float(text)
    shortest = repr(number)
    if shortest == text:
        return number
    exact = Decimal(text)
    if Decimal(shortest) != exact:
        return exact
    if not text.endswith("0"):
        return number
    padded = _PaddedFloat(number)
    padded.text = text
    return padded


def _simplify(value: object) -> Any:
    """One step towards the types that JSON has, which leaves any Decimal inside as it is."""
    if isinstance(value, Decimal):
        raise TypeError("the standard encoder cannot write a Decimal as a number")
    if isinstance(value, Secret | SecretBytes | SecretStr):
        raise ValueError("a secret would be stored as asterisks; pass its value, or a name to look it up by")
    if isinstance(value, BaseModel):
        return value.model_dump(by_alias=True, round_trip=True)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return list(value)
    if callable(to_list := getattr(value, "tolist", None)) and not isinstance(value, type):
        return to_list()  # The arrays and numbers of NumPy, PyTorch and their like.
    return to_jsonable_python(value)


_decoder = json.JSONDecoder(parse_float=_read_fraction)
_decoder_of_long_integers = json.JSONDecoder(parse_float=_read_fraction, parse_int=lambda text: int(Decimal(text)))
_encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_simplify)


def loads(text: str) -> Any:
    try:
        return _decoder.decode(text)
    except ValueError:  # int() refuses text of more than 4,300 digits.
        return _decoder_of_long_integers.decode(text)


def dumps(value: object, *, nan_as_null: bool = False) -> str:
    """Raises a ValueError that names the part which JSON cannot hold. Infinity counts as NaN."""
    try:
        return _encoder.encode(value)
    except (TypeError, ValueError):
        try:
            return _write(value, (), nan_as_null)
        except RecursionError:
            raise ValueError("it contains itself, or is nested too deeply") from None


def _write(value: object, path: tuple[object, ...], nan_as_null: bool = False) -> str:
    """Slower than the standard encoder, but takes decimals, long integers and keys such as UUIDs."""
    if isinstance(value, dict):
        pairs = (f"{_write_key(key, path)}:{_write(item, (*path, key), nan_as_null)}" for key, item in value.items())
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(_write(item, (*path, index), nan_as_null) for index, item in enumerate(value)) + "]"
    try:
        if isinstance(value, float | Decimal) and not Decimal(value).is_finite():
            if nan_as_null:
                return "null"
            raise ValueError(f"JSON has no {value}")
        if value is None or isinstance(value, str | bool | float):
            return _encoder.encode(value)
        if isinstance(value, int | Decimal):
            return str(Decimal(value))
        simpler = _simplify(value)
    except ValueError as cause:
        raise ValueError(f"{'.'.join(map(str, path))}: {cause}" if path else str(cause)) from None
    return _write(simpler, path, nan_as_null)


def _write_key(key: object, path: tuple[object, ...]) -> str:
    text = _write(key, path)
    return text if text.startswith('"') else _encoder.encode(text)
