"""What several cluster columns mean: the outer of nested ones, and all of crossed ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from howsure.arrays import Bools, lies_within
from howsure.data.columns import Column
from howsure.errors import HowsureError, listing
from howsure.options import Settings
from howsure.schemes.multiway import Multiway
from howsure.sources.combinations import check_combination
from howsure.sources.designs import Named, codes_of, combined, present_in

MULTIWAY_VERBS = (
    "bootstrap",
    "compare",
    "curve",
    "rank",
    "bootstrap_test",
    "regression",
    "coverage",
)
MOST_FACTORS = 4  # Each set of them needs a bootstrap of its own.


def with_clusters(named: Named, settings: Settings) -> tuple[Named, Settings]:
    """`named` keeps several cluster columns only if they cross. The scheme is then `Multiway`."""
    columns, strata = named.get("cluster", []), named.get("strata", [])
    if len(columns) < 2 or not (known := present_in([*columns, *strata])).any():
        return named, settings
    outer = _outer(columns, strata, known)
    if len(outer) == 1:
        return named | {"cluster": outer}, settings
    _check_crossed([column.name for column in outer], settings)
    settings = replace(settings, scheme=Multiway())
    check_combination(settings)
    return named | {"cluster": outer}, settings


def _outer(columns: Sequence[Column], strata: Sequence[Column], known: Bools) -> list[Column]:
    """Those that lie within no other."""
    codes = [codes_of([column], known) for column in columns]
    # A column that is constant in each stratum only tells apart ids that start again in each.
    stratum = codes_of(strata, known) if strata else np.zeros_like(codes[0])
    varied = [place for place, own in enumerate(codes) if not lies_within(stratum, own)]
    kept = list(varied)
    for place in varied:
        if any(lies_within(codes[place], codes[other]) for other in kept if other != place):
            kept.remove(place)
    if len(kept) > 1:
        return [columns[place] for place in kept]
    return [combined([c for i, c in enumerate(columns) if i in kept or i not in varied])]


def _check_crossed(names: list[str], settings: Settings) -> None:
    verb, scheme = settings.call.verb, settings.scheme
    if len(names) > MOST_FACTORS:
        obstacle = f"the limit is {MOST_FACTORS} columns"
    elif verb not in MULTIWAY_VERBS:
        obstacle = f"{verb} cannot do that. bootstrap, compare, curve, rank and regression can"
    elif scheme is not None:
        obstacle = f"{scheme.name} cannot do that. The default scheme can"
    else:
        return
    raise HowsureError(
        f"The clusters in {listing(names)} cross, which calls for multiway clustering, and "
        f"{obstacle}. Cluster by one column; or if you mean each combination of them, write "
        f"{':'.join(names)!r}."
    )
