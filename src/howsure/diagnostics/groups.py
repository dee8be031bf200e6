"""Notes on how groups were formed and compared."""

from howsure.diagnostics.notes import Note

_WORDING = {
    "uneven-split": (
        "The {unit}s did not split as planned, by more than chance allows: {groups}.",
        "Find the fault in assignment or logging before you trust any effect.",
    ),
    "unbalanced-covariate": (
        "The groups differ in {name} by {gap:.2g} standard deviations, which is beyond chance. If "
        "the treatment changed it, adjusting for it hides part of the effect.",
        "Use only covariates from before the treatment, and check how the groups were assigned.",
    ),
    "pooled-levels": (
        "The rarest levels of {columns} were pooled, as there are too many to fit.",
        "The answer holds, but fewer and larger levels may narrow it.",
    ),
    "distance": (
        "{effect} is a distance: it does not say which group is higher, and chance alone makes "
        "it large. So its interval runs high, and there is no verdict.",
        "To test whether the groups differ, use permutation_test.",
    ),
}


def note(code: str, doubt: bool = True, **facts: object) -> Note:
    message, remedy = (text.format(**facts) for text in _WORDING[code])
    return Note(code, message, remedy, doubt)
