"""Payloads and results, with no database."""

import array
import enum
import pickle
from dataclasses import dataclass
from datetime import datetime, timezone
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any
from uuid import UUID

import pydantic
import pytest
from typing_extensions import assert_type

import slotwise
from slotwise import _json
from slotwise.testing import Attempt

if TYPE_CHECKING:
    from logging import Logger as KnownOnlyToTheChecker

app = slotwise.App()


class Colour(enum.Enum):
    RED = "red"


@dataclass
class Line:
    price: Decimal
    colour: Colour


class Customer(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(strict=True)
    full_name: str = pydantic.Field(alias="fullName")
    since: datetime


@app.job
def order(context: "KnownOnlyToTheChecker", customer: Customer, lines: dict[UUID, Line], rush: bool = False) -> "Later":
    return Later(total=len(lines))


@dataclass
class Later:
    total: int


@app.job(kind="double")
async def twice(context: object, number: Annotated[int, pydantic.Field(gt=0)]) -> int:
    return 2 * number


@app.job
def echo(context: object, payload: Any, /) -> Any:
    return payload


@app.job
def anything(context: object, /, first: int, **rest: Any) -> None: ...


def check_types() -> None:
    """Only mypy runs this. It fails on an ignore comment that is not needed."""
    assert_type(twice.options(priority=1).enqueue(number=1).wait(), int)
    assert_type(app.client.enqueue_many([twice.new(1)])[0].wait(), int)
    assert_type(app.client.queues(), list[slotwise.views.Queue])
    twice.enqueue(number="1")  # type: ignore[arg-type]
    twice.options(priority="high")  # type: ignore[arg-type]
    app.client.jobs(colour="red")  # type: ignore[call-arg]


async def check_async_types() -> None:
    assert_type(await (await twice.enqueue_async(1)).wait_async(), int)
    assert_type(await app.async_client.cancel(1), bool)


def test_dataclasses_and_models_reach_the_handler_as_they_were_given() -> None:
    customer = Customer(fullName="Zoë", since=datetime(2020, 1, 2, tzinfo=timezone.utc))
    lines = {UUID(int=7): Line(Decimal("1.10"), Colour.RED)}
    text = _json.dumps(order.new(customer, lines=lines).payload)
    assert text == (
        '{"customer":{"fullName":"Zoë","since":"2020-01-02T00:00:00Z"},'
        '"lines":{"00000000-0000-0000-0000-000000000007":{"price":1.10,"colour":"red"}}}'
    )
    _, arguments = order.decode_payload(text)
    assert arguments == {"customer": customer, "lines": lines}
    assert str(arguments["lines"][UUID(int=7)].price) == "1.10"
    assert order.encode_result(order(None, **arguments)) == '{"total":1}'


@pytest.mark.parametrize(
    ("payload", "named"),
    [
        ("{}", "number: Field required"),
        ('{"number": "many"}', "number: Input should be a valid integer"),
        ('{"number": 1.5}', "number: Input should be a valid integer"),
        ('{"number": 0}', "number: Input should be greater than 0"),
        ('{"number": 1, "nmuber": 2}', "nmuber: Extra inputs"),
        ("[1]", "Input should be a valid dictionary"),
    ],
)
def test_a_payload_that_does_not_fit_names_its_field(payload: str, named: str) -> None:
    with pytest.raises(slotwise.InvalidPayload, match=f"the payload does not fit double: {named}"):
        twice.decode_payload(payload)


def test_a_nested_field_is_named_by_its_path_and_its_value_is_kept_out() -> None:
    with pytest.raises(slotwise.InvalidPayload, match=r"customer\.since") as raised:
        order.decode_payload('{"customer": {"fullName": "a", "since": "a secret"}, "lines": {}}')
    assert "secret" not in str(raised.value)


def test_arguments_and_results_are_checked_where_they_are_made() -> None:
    with pytest.raises(slotwise.InvalidPayload, match="number"):
        twice.new(number=-1)
    with pytest.raises(slotwise.InvalidPayload, match="too many positional arguments"):
        twice.new(1, 2)  # type: ignore[call-arg]
    with pytest.raises(slotwise.InvalidResult, match="total"):
        order.encode_result({"total": "some"})
    with pytest.raises(slotwise.InvalidResult, match=r"loss\.1: JSON has no nan"):
        echo.encode_result({"loss": [1.0, float("nan")]})
    with pytest.raises(slotwise.InvalidResult, match=r"lock: .*object"):
        echo.encode_result({"lock": object()})
    with pytest.raises(slotwise.InvalidResult, match="token: a secret"):
        echo.encode_result({"token": pydantic.SecretStr("hunter2")})


def test_a_positional_only_parameter_is_the_whole_payload_and_kwargs_take_the_rest() -> None:
    assert echo.new([1, 2]).payload == [1, 2]
    assert echo.decode_payload("null") == ((None,), {})
    assert anything.new(1, self=2).payload == {"first": 1, "self": 2}
    assert anything.decode_payload('{"first": 1, "other": 2}') == ((), {"first": 1, "other": 2})


@pytest.mark.parametrize("number", ["9007199254740993", "0.1", "3.14159265358979323846264338327950288", "9" * 5000])
def test_a_number_keeps_every_digit(number: str) -> None:
    [payload], _ = echo.decode_payload(f"[{number}]")
    assert echo.encode_result(payload) == f"[{number}]"


def test_an_array_travels_as_a_list_and_nan_in_progress_as_null() -> None:
    @slotwise.App().job
    def train(context: slotwise.Context, losses: Any) -> Any:
        context.set_progress({"losses": array.array("d", [*losses, float("nan")]), "best": float("inf")})
        return {"weights": array.array("f", [0.5])}

    trained = Attempt().run(train, array.array("d", [1.5]))
    assert (trained.result, trained.progress) == ({"weights": [0.5]}, {"losses": [1.5, None], "best": None})


def test_a_forgotten_context_is_pointed_out() -> None:
    add: Any = slotwise.App().job(kind="add")(lambda x, y: x + y)
    for call in (lambda: add.new(1, 2), lambda: add.new(x=1, y=2)):
        with pytest.raises(slotwise.InvalidPayload, match="first parameter, `x`, gets the context"):
            call()  # type: ignore[no-untyped-call]


def test_only_a_type_that_allows_none_takes_it_and_none_takes_a_coroutine() -> None:
    assert anything.encode_result(None) == "null"
    with pytest.raises(slotwise.InvalidResult, match="valid integer"):
        twice.encode_result(None)
    with pytest.raises(slotwise.InvalidResult, match="returned a coroutine"):
        anything.encode_result(twice(None, 1))


def test_mistakes_in_a_declaration_are_refused_at_once() -> None:
    def no_context() -> None: ...

    def unnamed(context: object, *numbers: int) -> None: ...

    def yields(context: object) -> Any:
        yield

    def field_as_default(context: object, count: int = pydantic.Field(3, gt=0)) -> None: ...

    declare: Any = app.job
    with pytest.raises(TypeError, match="not yield"):
        declare(yields)
    with pytest.raises(TypeError, match="count: Annotated"):
        declare(field_as_default)
    with pytest.raises(TypeError, match="context as its first parameter"):
        declare(no_context)
    with pytest.raises(TypeError, match="named parameters"):
        declare(unnamed)
    with pytest.raises(TypeError, match="kind='name'"):
        declare("name")
    with pytest.raises(TypeError, match="'priorty'"):
        declare(priorty=1)(unnamed)
    with pytest.raises(slotwise.InvalidArgument, match="'double' already has a handler"):
        declare(kind="double")(unnamed)


def test_errors_can_pass_between_processes() -> None:
    copy = pickle.loads(pickle.dumps(slotwise.NotCompleted(7, "failed", "no disk")))
    assert (copy.job_id, str(copy)) == (7, "job 7 ended as failed: no disk")
