from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metasift.messages.types import Message
from metasift.metanet.experts.matcher import Matcher
from metasift.metanet.experts.parser import parse_rulebook
from metasift.metanet.experts.reconcile.axes import PHRASE_SHARE
from metasift.metanet.experts.reconcile.space import Space

DOMAINS = "DEFINE n AS INTEGER FROM 0 TO 6\nDEFINE c AS a, b, c\nDEFINE o AS lo < mid < hi\n"
POINTS = [
    Message("", " ".join(words), {"n": n, "c": c, "o": o})
    for n, c, o, *words in product(range(7), "abc", ["lo", "mid", "hi"], *[["", w] for w in "uvw"])
]
WORDS = np.array([len(point.text.split()) for point in POINTS])
WEIGHTS = PHRASE_SHARE**WORDS * (1 - PHRASE_SHARE) ** (3 - WORDS) / 63
TESTS = [
    *("n < 2", "n >= 4.5", "n IN (3, 9)", "n != 0", "n BETWEEN 2 AND 5", "n > 6"),
    *("c = a", "c NOT IN (a, b)", "o > lo", "o = mid"),
    *("text CONTAINS u", "text CONTAINS ANY (v, w)", "text CONTAINS ANY (u, W)"),
]
conditions = st.recursive(
    st.sampled_from(TESTS),
    lambda part: st.builds(
        str.format, st.sampled_from(["({} AND {})", "({} OR NOT {})"]), part, part
    ),
    max_leaves=5,
)


@given(st.lists(conditions, min_size=1, max_size=3))
def test_measures_and_cells_agree_with_counting_every_point(texts):
    rulebook = parse_rulebook(DOMAINS + "\n".join(f"IF {text} THEN x" for text in texts))
    parsed = [statement.condition for statement in rulebook.statements]
    space, holds = Space(parsed, rulebook.domains), Matcher(parsed).matches(POINTS)
    regions = list(map(space.region, parsed))
    both = space.overlaps(regions) * (holds @ WEIGHTS)[:, None]
    assert both == pytest.approx((holds * WEIGHTS) @ holds.T)
    cells = space.cells(regions)
    assert sum(space.volume(cell.box) for cell in cells) == pytest.approx(1)
    for cell in cells:
        where = space.describe(cell.box)
        inside = Matcher([where]).matches(POINTS)[0] if where else np.ones(len(POINTS), bool)
        assert WEIGHTS[inside].sum() == pytest.approx(space.volume(cell.box))
        assert (cell.inside == holds[:, inside].T).all()
