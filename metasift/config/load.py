"""Settings from a TOML file, then METASIFT_* variables, then flags; the later one wins."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from metasift.config.section import Secret
from metasift.config.settings import Settings
from metasift.config.text import read_text
from metasift.errors import InputError, SettingsError

PREFIX = "METASIFT_"
FROM_FILE = "_file"
TRUTHS = {"yes": True, "on": True, "no": False, "off": False}
TOML_SLIPS = {
    "[“”„‘’]": "write straight quotes",
    r'"[^"]*\\': "a text with backslashes needs single quotes",
    r"=\s*(True|False|TRUE|FALSE|yes|no|on|off)\b": "write true or false",
    r"=[\s\[]*[^\s\d\"'\[{]": "text needs quotes",
}


def load_settings(
    file: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    environment: Mapping[str, str] = os.environ,
) -> Settings:
    """`overrides` are keyed by dotted name, such as "http.port"; None means "not given"."""
    kinds = dict(setting_kinds())
    names = [*kinds, *(name + FROM_FILE for name, kind in kinds.items() if _is_secret(kind))]
    given: dict[str, Any] = {}
    if file := file or environment.get(PREFIX + "CONFIG"):
        given |= _known(_read(Path(file)), names, f" in {file}")
    given |= _from_environment(environment, names)
    given |= _known(overrides or {}, names, "")

    tree: dict[str, Any] = {}
    for name, value in given.items():
        if name not in kinds:
            name, value = name.removesuffix(FROM_FILE), _read_secret(name, value)
        if isinstance(value, str):
            value = _from_text(name, value, kinds[name])
        *sections, key = name.split(".")
        table = tree
        for section in sections:
            table = table.setdefault(section, {})
        if hasattr(value, "tolist"):  # from NumPy or pandas
            value = value.tolist()
        table[key] = str(value) if isinstance(value, Path) else value
    try:
        return msgspec.convert(tree, Settings, strict=False, dec_hook=_to_secret)
    except msgspec.ValidationError as error:
        raise SettingsError(f"bad setting: {str(error).replace('`$.', '`')}") from None


def setting_kinds(
    section: inspect.Type | None = None, prefix: str = ""
) -> Iterator[tuple[str, inspect.Type]]:
    """The dotted name and type of every setting."""
    section = section or inspect.type_info(Settings)
    assert isinstance(section, inspect.StructType)
    for field in section.fields:
        if isinstance(field.type, inspect.StructType):
            yield from setting_kinds(field.type, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, field.type


def _read(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text := read_text(file))
    except InputError as error:
        raise SettingsError(str(error)) from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1 if place else -1]
        hints = (f"; {hint}" for slip, hint in TOML_SLIPS.items() if re.search(slip, line))
        raise SettingsError(f"cannot read settings from {file}: {error}{next(hints, '')}") from None


def _read_secret(name: str, path: object) -> str:
    try:
        return read_text(str(path)).strip()
    except InputError as error:
        raise SettingsError(f"{name}: {error}") from None


def _known(
    table: Mapping[str, Any], names: list[str], where: str, prefix: str = ""
) -> dict[str, Any]:
    """Flatten nested tables to dotted names, refusing names that are not settings."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        name = prefix + key
        if name in names:
            flat |= {} if value is None else {name: value}
        elif isinstance(value, Mapping):
            flat |= _known(value, names, where, name + ".")
        else:
            raise _unknown(name, names, where)
    return flat


def _from_environment(environment: Mapping[str, str], names: list[str]) -> dict[str, Any]:
    variables = {PREFIX + name.upper().replace(".", "_"): name for name in names}
    found: dict[str, Any] = {}
    for variable, written in environment.items():
        text = written.strip("\r\n")  # as from a file with CRLF, or a secret made by `echo`
        if not variable.startswith(PREFIX) or variable == PREFIX + "CONFIG" or not text:
            continue
        # Kubernetes defines METASIFT_PORT=tcp://... and the like for a Service named metasift.
        if text.startswith("tcp://") or "_SERVICE_" in variable or "_TCP_" in variable:
            continue
        if variable not in variables:
            raise _unknown(variable, variables, " in the environment")
        found[variables[variable]] = text
    return found


def _from_text(name: str, text: str, kind: inspect.Type) -> Any:
    """A variable's or a flag's text, in a form that msgspec converts."""
    if isinstance(kind, inspect.DictType):
        return _json(text, f"{name} must be given as a JSON object")
    if _is_list(kind):
        if re.fullmatch(r"\s*\[(?![\da-f]*:).*\]\s*", text, re.I | re.S):  # but not [::1]
            return _json(text, f'{name} must be given as a,b or as ["a", "b"]')
        return [item.strip() for item in text.split(",") if item.strip()]
    if isinstance(kind, inspect.BoolType):
        return TRUTHS.get(text.lower(), text)
    return f"0{text}" if isinstance(kind, inspect.FloatType) and text.startswith(".") else text


def _json(text: str, problem: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        raise SettingsError(problem) from None


def _unknown(name: str, names: Iterable[str], where: str) -> SettingsError:
    known = list(names)
    last = name.rpartition(".")[2].removeprefix(PREFIX)
    misplaced = [each for each in known if each.endswith((f".{last}", f"_{last}")) or each == last]
    switches = [each for each in known if each in (f"{name}.enabled", f"{name}_ENABLED")]
    close = switches or misplaced or difflib.get_close_matches(name, known, n=1)
    hint = f"; did you mean {close[0]}?" if close else ""
    return SettingsError(f"unknown setting {name}{where}{hint}")


def _options(kind: inspect.Type) -> tuple[inspect.Type, ...]:
    return kind.types if isinstance(kind, inspect.UnionType) else (kind,)


def _is_secret(kind: inspect.Type) -> bool:
    return any(isinstance(k, inspect.CustomType) and k.cls is Secret for k in _options(kind))


def _is_list(kind: inspect.Type) -> bool:
    return any(isinstance(k, inspect.VarTupleType) for k in _options(kind))


def _to_secret(_: type, value: object) -> Secret:
    if not isinstance(value, str) or not value:
        raise ValueError("a secret must be text, and not empty")
    return Secret(value)
