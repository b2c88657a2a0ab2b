"""Every source of evidence, and how far each is trusted before any label."""

from collections.abc import Iterable, Iterator

from metasift.cbr.semantic.scores import COLUMNS as BY_MEANING
from metasift.cbr.semantic.source import SemanticSource
from metasift.cbr.source import PrecedentSource
from metasift.config.settings import Settings
from metasift.engine.parts import Stateful
from metasift.metanet.attributes.source import AttributeSource
from metasift.metanet.experts.source import Experts
from metasift.metanet.stream.company import Company
from metasift.metanet.stream.deciding import RELEVANCE
from metasift.metanet.stream.fusion import Column
from metasift.metanet.stream.names import ClassNames
from metasift.metanet.stream.network import Findings
from metasift.metanet.stream.recent import RecentLabels
from metasift.metanet.stream.source import TokenNetwork
from metasift.metanet.tape import Tape

# The source, mean and spread of a column's weight, by the first part of its name.
PRIORS = {
    "relevance": ("relevance", 0.95, 0.25),
    "class shares": ("tables", 0.0, 0.35),
    "novelty": ("tables", 3.0, 1.2),
    "likelihood": ("tables", 0.0, 0.18),
    "lift": ("tables", 0.0, 0.13),
    "unlabelled messages": ("tables", 0.9, 0.3),
    "last labels": ("recent labels", 0.0, 0.22),
    "recent labels": ("recent labels", 0.0, 0.22),
    "recent errors": ("recent labels", 0.0, 0.22),
}
# Tables of text are trusted from the start. Those of attributes and contexts must earn it.
# Relevance leans too far towards the latest labels, so those count against a class at first,
# unless they came in the same context.
FIRST_WEIGHTS = {
    "likelihood: word": 0.42,
    "likelihood: lead": 0.15,
    "likelihood: pair": 0.3,
    "likelihood: gram": 0.17,
    "likelihood: shape": 0.1,
    "lift: word": 0.05,
    "lift: lead": 0.08,
    "lift: pair": 0.08,
    "lift: gram": 0.05,
    "lift: shape": 0.05,
    "lift: context": -0.04,
    "last labels: overall": -0.14,
    "last labels: context": 0.08,
    "recent labels: overall": -0.04,
    "recent labels: context": 0.06,
    "recent errors: overall": -0.1,
    "recent errors: context": 0.08,
}
# Meaning repeats much of what relevance says, so a message that has both trusts relevance less.
OVERLAP = Column("relevance beside meaning", "relevance", -0.35, 0.3)
MEANING = [*(Column(name, "meaning", *prior) for name, prior in BY_MEANING.items()), OVERLAP]


def learned(names: Iterable[str]) -> Iterator[Column]:
    for name in names:
        source, weight, spread = PRIORS[name.partition(":")[0]]
        yield Column(name, source, FIRST_WEIGHTS.get(name.rstrip(" 123"), weight), spread)


class Evidence:
    def __init__(self, settings: Settings) -> None:
        self.network = TokenNetwork(settings.model, settings.limits.classes)
        self.recent = RecentLabels()
        self.company = Company(settings.limits.classes)
        self.precedents = PrecedentSource(settings.precedents)
        self.names = ClassNames(settings.limits.classes)
        self.experts = Experts(fields=settings.fields)
        self.attributes = AttributeSource(settings.model.context)
        self.semantic = SemanticSource(settings.semantic) if settings.semantic.enabled else None
        self.columns = [
            *learned((*self.network.columns, *self.recent.columns, *self.company.columns)),
            *(Column(name, "precedents", 0.5, 0.22) for name in self.precedents.columns),
            *(Column(name, "tables", 2.0, 1.5) for name in self.names.columns),
            # A wrong rule fades by its own record, so it must not drag the others down.
            *(Column(name, "rules", 1.0, 0.15, least=0.3) for name in self.experts.columns),
            *(Column(name, "attributes", 0.15, 0.3) for name in self.attributes.columns),
        ]
        self.optional = MEANING if self.semantic else []

    def gather(self, tape: Tape) -> Findings:
        """Play a tape to every source. The findings' scores hold the columns of them all."""
        found = self.network.run(tape, len(self.columns) + len(self.optional))
        self.recent.run(tape, found)
        blocks = [
            (self.company.columns, self.company.run(tape, found.scores)),
            (self.precedents.columns, self.precedents.run(tape, found.regimes, found.doubt)),
            (self.names.columns, self.names.run(tape)),
            (self.experts.columns, self.experts.run(tape)),
            (self.attributes.columns, self.attributes.run(tape)),
        ]
        if self.semantic:
            meaning = self.semantic.run(tape, found.regimes, found.doubt)
            overlap = found.scores[:, [RELEVANCE]] * meaning.any(axis=(1, 2), keepdims=True)
            blocks += [(self.semantic.columns, meaning), ((OVERLAP.name,), overlap)]
        start = len(self.network.columns) + len(self.recent.columns)
        for columns, block in blocks:
            if block is not None:
                found.scores[:, start : start + len(columns)] = block
                found.spoken[start : start + len(columns)] = True
            start += len(columns)
        return found

    def parts(self) -> dict[str, Stateful]:
        return {
            "network": self.network,
            "recent": self.recent,
            "company": self.company,
            "precedents": self.precedents,
            "names": self.names,
            "experts": self.experts,
            "attributes": self.attributes,
            **({"semantic": self.semantic} if self.semantic else {}),
        }
