"""Read votes between pairs, as `bradley_terry(first, second, outcome)` names them."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.arrays import Floats, Ints, at
from howsure.data.columns import Column
from howsure.data.table import Table
from howsure.errors import HowsureError, listing
from howsure.estimators.bradley_terry import MAX_PLAYERS, Votes
from howsure.expressions.rows import evaluate
from howsure.expressions.syntax import Call, Name, Node, parse
from howsure.options import Settings
from howsure.sources.designs import Named
from howsure.sources.missing import needed_by
from howsure.sources.selection import Selection, selection_of
from howsure.statistics.terms import with_name

NAME = "bradley_terry"
_TIE = re.compile(r"(tied?|draw|both|neither)(\b|_|bad|good).*")  # As in "tie (bothbad)".
_SIDES = {"a": 1.0, "first": 1.0, "left": 1.0, "b": 0.0, "second": 0.0, "right": 0.0}


def vote_arguments(statistic: object) -> tuple[Node, ...] | None:
    """The two players and any outcome, if the statistic is about votes."""
    texts = statistic if isinstance(statistic, list | tuple) else [statistic]
    if not any(isinstance(text, str) and re.search(rf"\b{NAME}\s*\(", text) for text in texts):
        return None
    match isinstance(statistic, str) and parse(with_name(statistic)[1]):
        case Call(name, (Name(), Name(), *outcome) as arguments, ()) if name == NAME:
            if len(outcome) < 2:
                return arguments
    raise HowsureError(
        f"Write {NAME}(winner, loser) with two columns of names, or {NAME}(first, second, "
        "outcome), where the outcome says who won or that they tied. It must stand alone."
    )


@dataclass(frozen=True)
class Ballots:
    """The votes in use, with the `labels` of all who took part."""

    selection: Selection
    labels: list[Any]
    votes: Votes

    def of(self, rows: Ints | None) -> tuple[Ints, Votes]:
        """Those who take part in these rows, and the votes among them."""
        votes = self.votes
        sides = np.array([at(votes.first, rows), at(votes.second, rows)])
        present = np.flatnonzero(np.bincount(sides.ravel()))
        first, second = np.searchsorted(present, sides)
        names = [votes.names[place] for place in present.tolist()]
        return present, Votes(names, first, second, at(votes.share, rows))


def open_votes(
    table: Table, arguments: tuple[Node, ...], named: Named, settings: Settings
) -> Ballots:
    selection = selection_of(table, needed_by(arguments, table), named, settings)
    first, second, *outcome = (evaluate(node, selection.column) for node in arguments)
    (own, of_first), (other, of_second) = first.factor(), second.factor()
    by_text = {str(label): label for label in (*of_second, *of_first)}
    if len(by_text) > MAX_PLAYERS:
        raise HowsureError(
            f"{first.name!r} and {second.name!r} hold {len(by_text):,} names, and the limit is "
            f"{MAX_PLAYERS}. Keep the votes among fewer, with where."
        )
    texts = sorted(by_text)
    own = np.searchsorted(texts, list(map(str, of_first)))[own]
    other = np.searchsorted(texts, list(map(str, of_second)))[other]
    if (same := own == other).any():
        raise HowsureError(
            f"{texts[own[same.argmax()]]!r} meets itself, in {same.sum():,} rows in all. Leave "
            f'them out with where="`{first.name}` != `{second.name}`".'
        )
    share = np.ones(len(own))
    if outcome:
        share = _shares(outcome[0], (first.name, second.name), texts, own, other)
    return Ballots(selection, [by_text[text] for text in texts], Votes(texts, own, other, share))


def _shares(
    outcome: Column, columns: tuple[str, str], names: list[str], first: Ints, second: Ints
) -> Floats:
    """The first player's share of each vote."""
    codes, labels = outcome.factor()
    codes = np.broadcast_to(codes, len(first))
    player = np.array([names.index(x) if x in names else -1 for x in map(str, labels)])[codes]
    by_name = np.select([player == first, player == second], [1.0, 0.0], np.nan)
    if outcome.is_number:  # Players may be numbered, and then 0 and 1 are among their names.
        values = np.broadcast_to(outcome.floats(), len(first))
        by_side = np.where((values >= 0) & (values <= 1), values, np.nan)
    else:
        sides = _SIDES | {columns[0].casefold(): 1.0, columns[1].casefold(): 0.0}
        words = (str(label).strip().casefold() for label in labels)
        known = [sides.get(word, 0.5 if _TIE.fullmatch(word) else np.nan) for word in words]
        by_side = np.array(known)[codes]
    # The whole column is read in one way, as "a" could be a side or a name.
    by_name = np.where(np.isnan(by_name) & (by_side == 0.5) & (player < 0), 0.5, by_name)
    shares = min(by_name, by_side, key=lambda each: np.isnan(each).sum())
    if (unread := np.isnan(shares)).any():
        examples = listing((repr(labels[code]) for code in np.unique(codes[unread])), 4)
        raise HowsureError(
            f"Cannot tell who won in {unread.sum():,} rows, where the outcome is {examples}. Give "
            f"the winner's name, or its column ({columns[0]!r} or {columns[1]!r}), or 'tie'; or "
            "the first one's share of the vote, from 0 to 1."
        )
    return shares
