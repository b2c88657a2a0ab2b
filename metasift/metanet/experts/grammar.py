"""The grammar of one line of a rules file, and the causes of its syntax errors."""

import functools
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lark import Lark, UnexpectedInput

KEYWORDS = (
    *("IF", "THEN", "CONFIDENCE", "AND", "OR", "NOT", "IN", "IS", "MISSING", "CONTAINS", "ANY"),
    *("BETWEEN", "DEFINE", "AS", "INTEGER", "REAL", "FROM", "TO"),
)
# Word processors replace straight quotes with curly ones, and not always with the right half.
DOUBLE, SINGLE = '"“”„‟', "'‘’‚"
OPENING = DOUBLE + SINGLE + "«「"
LETTER = rf"[^\s,，()（）<>=!≤≥≠#;«「{DOUBLE}]"
KEYWORD_END = rf"(?:(?!{LETTER})|(?=[{SINGLE}]))"
WORD = rf"(?![{SINGLE}\[\]]|(?i:then){KEYWORD_END}){LETTER}+"
# In `THEN C# 0.8` or `THEN team#2`, the sign is part of a name, and no comment is meant.
SHARP = r"(?<=[^\W\d])#(?=\s*(?:$|[\d.,)]|(?i:then|confidence|and|or)\b))"
STRING = (
    rf"[{DOUBLE}](?:[^{DOUBLE}\\]|\\.)*[{DOUBLE}]"
    rf"|[{SINGLE}](?:[^{SINGLE}]|[{SINGLE}](?=\w))*[{SINGLE}]|«[^»]*»|「[^」]*」"
)

RULES = r"""
?start: statement | definition |
statement: [NAME] _IF either _THEN claim (_COMMA claim)* [_CONFIDENCE SHARE]
claim: (value | _OPEN either _CLOSE) [SHARE]

?either: both (_OR both)*
?both: term (_AND term)*
?term: test | _OPEN either _CLOSE | _NOT term -> negation
test: value -> flag
    | value (_EQUAL | _IS) value -> one_of
    | value _IN values -> one_of
    | value (_UNEQUAL | _IS _NOT) value -> none_of
    | value _NOT _IN values -> none_of
    | value (SIGN | LESS) value -> compare
    | value _BETWEEN value _AND value -> between
    | value _CONTAINS (value | _ANY values) -> contains
    | value _NOT _CONTAINS (value | _ANY values) -> lacks
    | value _IS _MISSING -> missing
    | value _IS _NOT _MISSING -> present

definition: _DEFINE value _AS _INTEGER _FROM value _TO value -> integer
    | _DEFINE value _AS _REAL _FROM value _TO value -> real
    | _DEFINE value _AS value (_COMMA value)+ -> nominal
    | _DEFINE value _AS value (LESS value)+ -> ordinal

_values: value (_COMMA value)*
?value: WORD | STRING

NAME.3: /(?!(if|define)\s)(?!\s)[^#:：]+[:：](?=\s*if\b)/i
SHARE: /(\d+([.,]\d+)?|\.\d+)(\s*[%％])?(?![\w.])/
SIGN: /<=|>=|>|≤|≥/
LESS: /<(?![=>])/
_EQUAL: /==?/
_UNEQUAL: /!=|<>|≠/
_COMMA: /[,，]/
_OPEN: /[(（]/
_CLOSE: /[)）]/
%ignore /\s+/
%ignore COMMENT
""".replace(" values", " _OPEN _values _CLOSE")

EXPECTED = {
    "WORD": "a name or value",
    "SHARE": "a probability such as 0.8 or 80%",
    "SIGN": "a comparison such as = or >=",
    "LESS": "'<'",
    "_COMMA": "','",
    "_OPEN": "'('",
    "_CLOSE": "')'",
    **{f"_{word}": word for word in KEYWORDS},
    "$END": "the end of the line",
}


@functools.cache
def line_parser() -> "Lark":
    from lark import Lark  # slow to import, and most runs have no rules

    terminals = [f"WORD: /{WORD}/", f"STRING: /{STRING}/", f"COMMENT: /(?!{SHARP})#.*/"]
    for word in KEYWORDS:
        spellings = "missing|null|empty" if word == "MISSING" else word
        terminals.append(f"_{word}.2: /(?:{spellings}){KEYWORD_END}/i")
    return Lark(RULES + "\n".join(terminals), parser="lalr", start=["start", "either"])


def unquote(token: str) -> str:
    if not re.fullmatch(STRING, token):
        return str(token)
    return re.sub(rf"\\([{DOUBLE}\\])", r"\1", token[1:-1]) if token[0] in DOUBLE else token[1:-1]


def diagnose(error: "UnexpectedInput", line: str) -> tuple[int, str]:
    """The column of a syntax error and its cause."""
    token = getattr(error, "token", None)
    at_end = token is not None and token.type == "$END"
    start = (token.end_pos if token is not None and at_end else error.pos_in_stream) or 0
    rest = "" if at_end else line[start:]
    accepted = error.interactive_parser.accepts()  # type: ignore[no-untyped-call]
    if rest and rest[0] in OPENING and not re.match(STRING, rest):
        return start + 1, "this quote is never closed"
    if rest.startswith("#"):
        return start + 1, "quote a name that has a #, or put a space before a comment"
    if re.match(r"\d,\d", line[max(start - 1, 0) :]):
        return start + 1, "write numbers with a decimal point and no thousands separator"
    accepted -= {"LESS"} if "SIGN" in accepted else set()
    wanted = [text for name, text in EXPECTED.items() if name in accepted]
    choices = " or ".join(filter(None, [", ".join(wanted[:-1]), wanted[-1]]))
    found = repr(rest.split()[0][:40]) if rest else "the end of the line"
    cause = f"expected {choices}, found {found}"
    if "_DEFINE" in accepted or not rest:
        cause += " (a statement takes one line: IF ... THEN ...)"
    elif rest[0].isalpha() and "WORD" not in accepted and found[1:-1].upper() not in KEYWORDS:
        cause += " (a name or value with spaces needs quotes)"
    return start + 1, cause
