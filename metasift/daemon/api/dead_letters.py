"""Records that could not be used: listed, replayed and discarded."""

import msgspec
from starlette.responses import Response

from metasift.daemon import letters
from metasift.daemon.route import Answers, Call, RefusalError, Route
from metasift.engine.sifter import Sifter
from metasift.errors import NotFoundError
from metasift.messages.types import Decision, Outcome, Receipt, Rejected
from metasift.storage import dead_letters
from metasift.storage.search import EXCERPT, PageSize, Position
from metasift.storage.store import Store

PATH = "/v1/dead-letters"
NEWEST = f"""SELECT number, at, origin, reason, substr(raw, 1, {EXCERPT}), length(raw)
             FROM dead_letters WHERE number < ? ORDER BY number DESC LIMIT ?"""


class Paging(msgspec.Struct, forbid_unknown_fields=True):
    before: Position = 2**53
    limit: PageSize = 50


class Letter(msgspec.Struct):
    """`raw` is the start of the record, with undecodable bytes escaped; `size` its full length."""

    number: int
    at: float
    origin: str
    reason: str
    raw: str
    size: int


class Letters(msgspec.Struct):
    items: list[Letter]
    next: int | None


class Replay(msgspec.Struct, forbid_unknown_fields=True):
    """`record` is mended JSON text to use instead. `learn` says if a label in it counts."""

    record: str | None = None
    learn: bool | None = None


async def newest(call: Call) -> Letters:
    limit = call.query.limit
    rows = await call.read(lambda s: s.execute(NEWEST, (call.query.before, limit + 1)).fetchall())
    items = [
        Letter(number, at, origin, reason, (raw or b"").decode(errors="backslashreplace"), size)
        for number, at, origin, reason, raw, size in rows[:limit]
    ]
    return Letters(items, items[-1].number if len(rows) > limit else None)


async def download(call: Call) -> Response:
    letter = await call.read(lambda store: _letter(store, call))
    return Response(letter.raw, media_type="application/octet-stream")


async def replay(call: Call) -> Outcome:
    def process(sifter: Sifter) -> Outcome:
        letter = _letter(sifter.store, call)
        return letters.replay(sifter, letter, call.body.record, call.body.learn)

    outcome = await call.run(process)
    if isinstance(outcome, Rejected):  # kept again, under a new number
        raise RefusalError(409 if outcome.conflict else 400, outcome.reason)
    return outcome


async def discard(call: Call) -> dict[str, int]:
    def remove(sifter: Sifter) -> dict[str, int]:
        number = _letter(sifter.store, call).number
        with sifter.store.transaction():
            dead_letters.remove(sifter.store, number)
        return {"discarded": number}

    return await call.run(remove)


def _letter(store: Store, call: Call) -> dead_letters.DeadLetter:
    number = call.number("number")
    if (letter := dead_letters.get(store, number)) is None:
        raise NotFoundError(f"there is no dead letter {number}")
    return letter


ROUTES = [
    Route("GET", PATH, "read", "Records that could not be used", newest, Letters, query=Paging),
    Route(
        *("GET", PATH + "/{number}", "read", "A dead letter's bytes"),
        handler=download,
        reply=str,
        media_type="application/octet-stream",
    ),
    Route("DELETE", PATH + "/{number}", "operate", "Discard a dead letter", discard),
    Route(
        *("POST", PATH + "/{number}/replay", "operate", "Process a dead letter again"),
        handler=replay,
        body=Replay,
        reply=Answers((Decision, Receipt)),
        refusals={409: "The id is known, with other content"},
    ),
]
