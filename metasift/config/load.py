"""Settings from a TOML file, then METASIFT_* variables, then flags; the later one wins."""

import difflib
import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from metasift.config.section import Secret
from metasift.config.settings import Settings
from metasift.errors import SettingsError

PREFIX = "METASIFT_"
FROM_FILE = "_file"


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
        if isinstance(value, str) and _is_list(kinds[name]):
            value = [item.strip() for item in value.split(",") if item.strip()]
        if isinstance(value, str) and isinstance(kinds[name], inspect.DictType):
            value = _json_table(name, value)
        *sections, key = name.split(".")
        table = tree
        for section in sections:
            table = table.setdefault(section, {})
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
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SettingsError(f"cannot read settings from {file}: {error}") from None


def _read_secret(name: str, path: object) -> str:
    try:
        return Path(str(path)).read_text(encoding="utf-8-sig").strip()
    except (OSError, ValueError) as error:
        raise SettingsError(f"cannot read {name}: {error}") from None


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
    for variable, text in environment.items():
        if not variable.startswith(PREFIX) or variable == PREFIX + "CONFIG" or not text:
            continue
        # Kubernetes defines METASIFT_PORT=tcp://... and the like for a Service named metasift.
        if text.startswith("tcp://") or "_SERVICE_" in variable or "_TCP_" in variable:
            continue
        if variable not in variables:
            raise _unknown(variable, variables, " in the environment")
        found[variables[variable]] = text
    return found


def _json_table(name: str, text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        raise SettingsError(f"{name} must be given as a JSON object") from None


def _unknown(name: str, names: Iterable[str], where: str) -> SettingsError:
    known = list(names)
    last = name.rpartition(".")[2].removeprefix(PREFIX)
    misplaced = [each for each in known if each.endswith((f".{last}", f"_{last}")) or each == last]
    close = misplaced or difflib.get_close_matches(name, known, n=1)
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
