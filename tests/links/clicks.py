"""Synthetic click streams."""

import random

from metasift.links.visit import Visit


def walks(sessions, route, seed=0, prefix="s"):
    """`route(random)` gives one session's pages and fields."""
    rng, visits = random.Random(seed), []
    for number in range(sessions):
        pages, fields = route(rng)
        visits += [Visit(f"{prefix}{number}", page, dict(fields)) for page in pages]
    return visits


def by_plan(rng):
    """Each of eight plans has its own page after the home page."""
    plan = rng.randrange(8)
    return ["/", f"/plan/{plan}", f"/help/{rng.randrange(30)}"], {"plan": f"p{plan}"}


def interleaved(visits, seed=0):
    """The same sessions, about twenty open at a time."""
    rng, starts, timed = random.Random(seed), {}, []
    for visit in visits:
        starts[visit.session] = starts.get(visit.session, len(starts)) + rng.uniform(1, 10)
        timed.append((starts[visit.session], visit))
    return [visit for _, visit in sorted(timed, key=lambda pair: pair[0])]


def records(visits):
    return [{"session": v.session, "page": v.page, **v.fields} for v in visits]


def first_choices(visits, suggestions, where):
    """For each click from a visit for which `where` holds: whether it was the first suggestion."""
    last, hits = {}, []
    for visit, pages in zip(visits, suggestions, strict=True):
        if (before := last.get(visit.session)) and where(before[0]):
            hits.append(before[1][:1] == [visit.page])
        last[visit.session] = visit, pages
    return hits
