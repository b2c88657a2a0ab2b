"""From statements back to the syntax of a rules file."""

import re

from metasift.metanet.experts.conditions import (
    And,
    Compare,
    Condition,
    Contains,
    Missing,
    Not,
    OneOf,
    Or,
    phrases_of,
)
from metasift.metanet.experts.grammar import DOUBLE, KEYWORDS
from metasift.metanet.experts.statements import Statement

RESERVED = {*KEYWORDS, "NULL", "EMPTY"}


def write_statement(statement: Statement) -> str:
    """The statement as one line, without its name."""
    claims = ", ".join(
        f"{write_target(claim.target)} {write_share(claim.probability)}"
        for claim in statement.claims
    )
    confidence = write_share(statement.confidence)
    return f"IF {write_condition(statement.condition)} THEN {claims} CONFIDENCE {confidence}"


def outcomes(statement: Statement) -> dict[str, float]:
    """The probability of each class or condition after THEN."""
    return {
        c.target if isinstance(c.target, str) else write_condition(c.target): c.probability
        for c in statement.claims
    }


def write_target(target: str | Condition) -> str:
    if isinstance(target, str):
        return quote(target) if "." in target else write_value(target)
    return f"({write_condition(target)})"


def write_condition(condition: Condition) -> str:
    match condition:
        case And(parts):
            return " AND ".join(map(bracketed, parts))
        case Or() if phrases := phrases_of(condition):
            listed = ", ".join(quote(each.phrase) for each in phrases)
            return f"{write_value(phrases[0].field)} CONTAINS ANY ({listed})"
        case Or(parts):
            return " OR ".join(map(bracketed, parts))
        case Not(part):
            return f"NOT {bracketed(part)}"
        case Compare(field, sign, bound):
            return f"{write_value(field)} {sign} {write_number(bound)}"
        case OneOf(field, (value,), excluded):
            return f"{write_value(field)} {'!=' if excluded else '='} {write_value(value)}"
        case OneOf(field, values, excluded):
            listed = ", ".join(map(write_value, values))
            return f"{write_value(field)} {'NOT IN' if excluded else 'IN'} ({listed})"
        case Contains(field, phrase):
            return f"{write_value(field)} CONTAINS {quote(phrase)}"
        case Missing(field):
            return f"{write_value(field)} IS MISSING"


def bracketed(condition: Condition) -> str:
    text = write_condition(condition)
    return f"({text})" if isinstance(condition, And | Or) and not phrases_of(condition) else text


def write_number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def write_share(value: float) -> str:
    return f"{value:.12f}".rstrip("0").rstrip(".")


def write_value(text: str) -> str:
    plain = re.fullmatch(r"[\w.@/+-]+", text) and text.upper() not in RESERVED
    return text if plain else quote(text)


def quote(text: str) -> str:
    return '"' + re.sub(rf"([{DOUBLE}\\])", r"\\\1", text) + '"'
