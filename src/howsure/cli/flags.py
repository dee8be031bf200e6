"""The flags that commands share. Each carries the name of the verbs' option, and None is unset."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter, Token, convert

from howsure.cli.values import scheme_from
from howsure.errors import HowsureError
from howsure.files import ReadOptions

OWN, ROWS, DRAWING, OUTPUT, READING = (
    Group(name, sort_key=place)
    for place, name in enumerate(["Options", "Rows and design", "Resampling", "Output", "Reading"])
)


def convert_exactly(hint: Any, tokens: Sequence[Token]) -> Any:
    """Cyclopts would round 1.5 where a whole number is wanted."""
    value = convert(hint, tokens)
    if type(value) is int and not float(tokens[0].value).is_integer():
        raise ValueError("Give a whole number.")
    return value


@Parameter(name="*", group=ROWS)
@dataclass(frozen=True)
class Design:
    """
    Parameters
    ----------
    where
        Keep the rows where this holds, as in "country == 'DE'".
    by
        Answer for each value of this column. May be repeated.
    cluster
        Keep rows that share this id together. May be repeated.
    strata
        Resample within each value of this column. May be repeated.
    time
        The rows are a series in the order of this column.
    counts
        A row stands for this many identical rows.
    weights
        The column of sampling weights.
    scheme
        blocks, bayesian, poisson, subsample, parametric, wild or residual, with any settings
        in brackets: "blocks(stationary, length=20)", "parametric(gamma)", "wild(webb)".
    missing
        Drop rows with a missing value (the default), or refuse them.
    """

    where: str | None = None
    by: list[str] | None = None
    cluster: list[str] | None = None
    strata: list[str] | None = None
    time: str | None = None
    counts: str | None = None
    weights: str | None = None
    scheme: str | None = None
    missing: Literal["drop", "raise"] | None = None

    @property
    def options(self) -> dict[str, Any]:
        lone = {k: v[0] for k, v in vars(self).items() if isinstance(v, list) and len(v) == 1}
        scheme = None if self.scheme is None else scheme_from(self.scheme)
        return vars(self) | lone | {"scheme": scheme}


@Parameter(name="*", group=DRAWING)
@dataclass(frozen=True)
class Judging:
    """
    Parameters
    ----------
    level
        The confidence level. Default: 0.95.
    alternative
        less gives an upper bound only, and greater a lower bound only.
    seed
        Gives the same answer again. Default: a fresh one, which is shown.
    workers
        How many cores to use. Default: all.
    progress
        Show a bar after a second. Default: on a terminal.
    """

    level: float | None = None
    alternative: Literal["two-sided", "less", "greater"] | None = None
    seed: int | None = None
    workers: int | None = None
    progress: Annotated[bool | None, Parameter(negative="--no-progress")] = None


@Parameter(name="*", group=DRAWING)
@dataclass(frozen=True)
class Drawing(Judging):
    """
    Parameters
    ----------
    resamples
        How many to draw, or auto for as many as make the answer steady. Default: 9999, or for
        coverage 999.
    precision
        For auto: the Monte Carlo error allowed, as a share of the width. Default: 0.01.
    """

    resamples: Literal["auto"] | int | None = None
    precision: float | None = None


@Parameter(name="*", group=OWN)
@dataclass(frozen=True)
class Groups:
    """
    Parameters
    ----------
    group
        The column that says which group a row is in.
    baseline
        The group that the others are set against. Default: the first in sorted order.
    pair
        The column of ids that match rows across groups.
    adjust
        How to adjust p-values for their number: max-t (the default), holm, bh or none.
    """

    group: str | None = None
    baseline: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    pair: str | None = None
    adjust: str | None = None


@Parameter(name="*", group=OUTPUT)
@dataclass(frozen=True)
class Outputs:
    """
    Parameters
    ----------
    json
        Print strict JSON, unrounded. An unbounded end is null.
    csv
        Print CSV, unrounded. An unbounded end is empty.
    explain
        Say in plain words what the answer means.
    plot
        Save a chart as .png, .svg or .pdf.
    report
        Save a self-contained HTML report.
    """

    json: bool = False
    csv: bool = False
    explain: bool = False
    plot: str | None = None
    report: str | None = None

    def __post_init__(self) -> None:
        if self.json + self.csv + self.explain > 1:
            raise HowsureError("Choose one of --json, --csv and --explain.")


Reading = Annotated[ReadOptions, Parameter(name="*", group=READING)]
File = Annotated[
    str,
    Parameter(
        help="A CSV, TSV, XLSX, Parquet or JSON Lines file, or - for standard input.",
    ),
]
Statistics = Annotated[
    str,
    Parameter(
        name="STATISTIC",
        help='Such as "median(salary)" or "sum(revenue) / sum(visits)". Put backticks round '
        "awkward column names, and then single quotes round it all. Default: mean.",
    ),
]
Method = Annotated[
    str | None,
    Parameter(
        group=OWN,
        help="auto (the default), or a method such as percentile, bca or t. "
        "Run howsure methods for them all, and for what auto chooses.",
    ),
]
Scheduler = Annotated[
    str | None,
    Parameter(group=READING, help="The address of a Dask scheduler, to read a folder or glob on."),
]
