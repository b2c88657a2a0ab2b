"""The model: its description, regimes, rules and retrainings."""

from typing import Annotated, Any, Literal

import msgspec

from metasift.daemon.route import Call, Route
from metasift.engine.sifter import Sifter
from metasift.storage import retrainings
from metasift.storage.retrainings import Retraining
from metasift.storage.search import PageSize


class Listed(msgspec.Struct):
    items: list[dict[str, Any]]


class Rules(Listed):
    """`problem` says why the rules file was last refused; the earlier rules then stay in force."""

    problem: str | None


class Name(msgspec.Struct, forbid_unknown_fields=True):
    """An empty name removes the name."""

    name: Annotated[str, msgspec.Meta(max_length=200)]


class Latest(msgspec.Struct, forbid_unknown_fields=True):
    limit: PageSize = 50


class Retrainings(msgspec.Struct):
    items: list[Retraining]


class Retrain(msgspec.Struct, forbid_unknown_fields=True):
    """`context` is the attribute and value that the action "context" re-estimates."""

    action: Literal["reweigh", "context", "relearn"] = "relearn"
    context: tuple[str, str] | None = None


async def describe(call: Call) -> dict[str, Any]:
    return await call.run(Sifter.describe)


async def regimes(call: Call) -> Listed:
    return Listed((await describe(call))["regimes"])


async def name_regime(call: Call) -> Name:
    number, name = call.number("number"), call.body.name.strip()
    await call.run(lambda sifter: sifter.name_regime(number, name))
    return Name(name)


async def rules(call: Call) -> Rules:
    return await call.run(
        lambda sifter: Rules(sifter.classifier.experts.report(), sifter.status()["rules_problem"])
    )


async def history(call: Call) -> Retrainings:
    latest = await call.read(lambda store: retrainings.latest(store, call.query.limit))
    return Retrainings(latest[::-1])


async def retrain(call: Call) -> dict[str, Any]:
    return await call.run(lambda sifter: sifter.retrain(call.body.action, call.body.context))


async def rollback(call: Call) -> dict[str, Any]:
    return await call.run(Sifter.rollback)


LOG = "/v1/retrainings"
ROUTES = [
    Route("GET", "/v1/model", "read", "The metanetwork, level by level", describe),
    Route("GET", "/v1/regimes", "read", "The regimes remembered", regimes, Listed),
    Route("PUT", "/v1/regimes/{number}", "operate", "Name a regime", name_regime, Name, body=Name),
    Route("GET", "/v1/rules", "read", "The rules in force, with their trust", rules, Rules),
    Route("GET", LOG, "read", "Retrainings, newest first", history, Retrainings, query=Latest),
    Route("POST", LOG, "operate", "Start a retraining", retrain, Retraining, body=Retrain),
    Route("POST", f"{LOG}/rollback", "operate", "Undo the last adopted one", rollback, Retraining),
]
