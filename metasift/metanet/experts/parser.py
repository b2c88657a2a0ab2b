"""From the text of a rules file to statements. An error names its line, column and cause."""

import math
import re
from itertools import pairwise
from typing import Any, cast

from metasift.errors import InputError
from metasift.metanet.experts.conditions import (
    SIGNS,
    And,
    Compare,
    Condition,
    Contains,
    Missing,
    Not,
    OneOf,
    Or,
    Sign,
    fold,
    joined,
    key,
    number,
)
from metasift.metanet.experts.grammar import diagnose, line_parser, unquote
from metasift.metanet.experts.statements import (
    DEFAULT_CONFIDENCE,
    DEFAULT_PROBABILITY,
    Claim,
    Domain,
    Interval,
    Rulebook,
    Statement,
    Values,
)

MAX_CHARACTERS = 1_000_000
MAX_STATEMENTS = 2000
MAX_NESTING = 32
LINE_BREAK = re.compile(r"\r\n|[\r\n\v\f\x85\u2028\u2029]")
INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f]")
CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


def parse_rules(text: str, origin: str = "rules") -> list[Statement]:
    """The statements of a rules file that is to decide messages. Raises InputError."""
    return parse_rulebook(text, origin, classes_only=True).statements


def parse_rulebook(text: str, origin: str = "rules", *, classes_only: bool = False) -> Rulebook:
    """Statements and domains. Unless `classes_only`, an outcome may be any condition."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{origin}: longer than the limit of {MAX_CHARACTERS:,} characters")
    reader = _Reader(origin, classes_only)
    lines = enumerate(LINE_BREAK.split(text.removeprefix("\ufeff")), 1)
    trees = [(at, reader.tree(line, at, "start")) for at, line in lines if line.strip()]
    statements: list[Statement] = []
    for reader.line, tree in trees:
        if tree.data not in ("statement", "start"):
            reader.define(tree)
    for reader.line, tree in trees:
        if tree.data == "statement":
            statements.append(reader.statement(tree))
            if len(statements) > MAX_STATEMENTS:
                raise reader.error(1, f"more than the limit of {MAX_STATEMENTS:,} statements")
    return Rulebook(statements, reader.domains)


def parse_condition(text: str, origin: str, domains: dict[str, Domain]) -> Condition:
    """One condition, as it would stand between IF and THEN."""
    reader = _Reader(origin, classes_only=False)
    reader.domains = domains
    return reader.condition(reader.tree(text, 1, "either"))


class _Reader:
    """Gives lark's trees their meaning. `Any` stands for its trees and tokens."""

    def __init__(self, origin: str, classes_only: bool) -> None:
        self.origin, self.classes_only = origin, classes_only
        self.line = 0
        self.domains: dict[str, Domain] = {}
        self.spellings: dict[str, str] = {}

    def error(self, where: Any, cause: str) -> InputError:
        while hasattr(where, "children"):
            where = where.children[0]
        column = getattr(where, "column", where)
        return InputError(f"{self.origin}, line {self.line}, column {column}: {cause}")

    def tree(self, text: str, line: int, start: str) -> Any:
        from lark import UnexpectedInput

        self.line = line
        if found := CONTROL.search(text):
            cause = f"found the control character {found[0]!r}; save the file as plain UTF-8 text"
            raise self.error(found.start() + 1, cause)
        text = INVISIBLE.sub(" ", text)
        try:
            return line_parser().parse(text, start)
        except UnexpectedInput as error:
            raise self.error(*diagnose(error, text)) from None

    def define(self, tree: Any) -> None:
        field, *tokens = (token for token in tree.children if token.type != "LESS")
        domain: Domain
        if tree.data in ("integer", "real"):
            domain = Interval(
                self.number(tokens[0]), self.number(tokens[1]), tree.data == "integer"
            )
            if domain.whole and (domain.low % 1 or domain.high % 1):
                raise self.error(tokens[0], "the ends of an INTEGER must be whole numbers")
            if domain.low >= domain.high:
                raise self.error(tokens[1], "the upper end must be above the lower one")
        else:
            domain = Values(tuple(map(self.text, tokens)), tree.data == "ordinal")
            if len(set(map(key, domain.values))) < len(tokens):
                raise self.error(tokens[0], "a value is listed twice")
        if self.domains.setdefault(fold(self.text(field)), domain) != domain:
            raise self.error(field, f"{self.text(field)!r} is already defined in another way")

    def statement(self, tree: Any) -> Statement:
        name, condition, *outcomes, confidence = tree.children
        claims: list[Claim] = []
        for outcome in outcomes:
            target, share = outcome.children
            if share is None and len(outcomes) > 1:
                raise self.error(target, "with several outcomes, each needs a probability")
            claim = Claim(self.target(target), self.share(share, DEFAULT_PROBABILITY))
            if any(claim.target == earlier.target for earlier in claims):
                raise self.error(target, "this outcome is listed twice")
            claims.append(claim)
            if (total := sum(each.probability for each in claims)) > 1 + 1e-9:
                raise self.error(share, f"the probabilities add up to {total:g}, more than 1")
        return Statement(
            self.condition(condition),
            tuple(claims),
            self.share(confidence, DEFAULT_CONFIDENCE),
            unquote(name[:-1].strip()) if name else None,
            self.line,
        )

    def target(self, node: Any) -> str | Condition:
        if isinstance(node, str):
            if re.fullmatch(r"0?\.\d+|[\d.]+%|(?i:confidence)", node):
                raise self.error(node, "expected a class after THEN, or after its comma")
            if node.endswith("."):
                raise self.error(node, "leave out the full stop, or quote a class that has one")
            return self.spellings.setdefault(fold(self.text(node)), self.text(node))
        if self.classes_only:
            raise self.error(
                node, "expected a class; a condition here is for `rules ask` and `apply`"
            )
        return self.condition(node)

    def condition(self, tree: Any, depth: int = 0) -> Condition:
        if depth > MAX_NESTING:
            raise self.error(tree, f"nested deeper than the limit of {MAX_NESTING}")
        if tree.data not in ("either", "both", "negation"):
            return self.test(tree.data, self.text(tree.children[0]), tree.children[1:])
        for before, part in pairwise(tree.children):
            self.check_flag(before, part, tree.data)
        parts = tuple(self.condition(child, depth + 1) for child in tree.children)
        if tree.data == "negation":
            return Not(parts[0])
        return And(parts) if tree.data == "both" else Or(parts)

    def check_flag(self, before: Any, part: Any, joint: str) -> None:
        """In `x = a OR b`, people mean a second value, but b would be read as a field."""
        while before.data in ("both", "negation"):
            before = before.children[-1]
        while part.data == "both":
            part = part.children[0]
        if part.data != "flag" or before.data not in ("one_of", "contains", "lacks"):
            return
        field, word = before.children[0], part.children[0]
        if joint == "either" or word.type == "STRING":
            test = f"{field} {'=' if before.data == 'one_of' else 'CONTAINS'} {word}"
            raise self.error(word, f"write {test} for a value, or {word} = true for a field")

    def test(self, kind: str, field: str, tokens: list[Any]) -> Condition:
        match kind:
            case "flag":
                return OneOf(field, ("true",))
            case "one_of" | "none_of" if [token.lower() for token in tokens] == ["null"]:
                return Missing(field) if kind == "one_of" else Not(Missing(field))
            case "one_of" | "none_of":
                values = tuple(self.value(field, token) for token in tokens)
                return OneOf(field, values, excluded=kind == "none_of")
            case "compare":
                sign = str(tokens[0]).replace("≤", "<=").replace("≥", ">=")
                return self.compare(field, cast(Sign, sign), tokens[1])
            case "between":
                if self.rank(field, tokens[0]) > self.rank(field, tokens[1]):
                    raise self.error(tokens[0], "BETWEEN takes the lower end first")
                low, high = tokens
                return And((self.compare(field, ">=", low), self.compare(field, "<=", high)))
            case "contains" | "lacks":
                found = joined(Or, [Contains(field, self.text(token)) for token in tokens])
                return found if kind == "contains" else Not(found)
        return Missing(field) if kind == "missing" else Not(Missing(field))

    def compare(self, field: str, sign: Sign, token: Any) -> Condition:
        bound = self.rank(field, token)
        if not (order := self.order(field)):
            return Compare(field, sign, bound)
        values = tuple(value for rank, value in enumerate(order) if SIGNS[sign](rank, bound))
        if not values:
            raise self.error(token, f"no value of {field!r} is {sign} {self.text(token)!r}")
        return OneOf(field, values)

    def order(self, field: str) -> tuple[str, ...]:
        domain = self.domains.get(fold(field))
        return domain.values if isinstance(domain, Values) and domain.ordered else ()

    def rank(self, field: str, token: Any) -> float:
        if order := self.order(field):
            return [key(value) for value in order].index(key(self.value(field, token)))
        return self.number(token, "; to compare words, add a line such as DEFINE x AS low < high")

    def value(self, field: str, token: Any) -> str:
        text, domain = self.text(token), self.domains.get(fold(field))
        if isinstance(domain, Values) and key(text) not in map(key, domain.values):
            raise self.error(token, f"{text!r} is not one of the values defined for {field!r}")
        return text

    def number(self, token: Any, advice: str = "") -> float:
        if not math.isfinite(value := number(self.text(token))):
            raise self.error(token, f"expected a number, found {self.text(token)[:40]!r}{advice}")
        return value

    def share(self, token: Any, default: float) -> float:
        if token is None:
            return default
        digits = token.rstrip("%％").replace(",", ".")
        value = round(number(digits) / (100 if len(digits) < len(token) else 1), 12)
        if not value <= 1:
            raise self.error(token, f"expected 0 to 1, or 0% to 100%, found {token[:40]!r}")
        return value

    def text(self, token: Any) -> str:
        if not (text := unquote(token).strip()):
            raise self.error(token, "there is nothing between these quotes")
        return text
