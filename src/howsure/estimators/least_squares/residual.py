"""Keep the regressors, and draw the residuals with replacement."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from howsure.arrays import Floats
from howsure.engine.runner import Runner, Task
from howsure.estimators.least_squares.fit import Fit, Part
from howsure.kernels.linear import LONE
from howsure.schemes.base import Needs
from howsure.schemes.residuals import Residual


@dataclass(frozen=True, eq=False)
class Residuals:
    """Standard errors are the classical ones, since the scheme takes all errors to be alike."""

    fit: Fit
    key: int

    def draw(self, runner: Runner, total: int, errors: bool, share: float) -> Floats:
        sampler, rows = Residual().sampler(self.fit.units, self.key, Needs()), len(self.fit.units)
        residuals = self.fit.for_each_unit(_stretched)
        residuals -= residuals.mean()

        def work(first: int, count: int) -> Floats:
            picks = np.asarray(sampler(first, count).picks)
            found = self._refit(lambda span: residuals[picks[:, span]])
            return found if errors else found[: len(self.fit)]

        return runner.run(Task(work, rows * len(self.fit), 2 * rows), total, share)

    def errors(self) -> Floats:
        return self._refit(lambda span: self.fit.columns(span)[-1:])[len(self.fit) :, 0]

    def _refit(self, noise_in: Callable[[slice], Floats]) -> Floats:
        fit, each = self.fit, []
        for span in fit.spans():
            noise = noise_in(span)
            along = fit.columns.dot(span, noise.T)[:-1]
            each.append(np.vstack([along, np.einsum("bi,bi->b", noise, noise)]))
        sums = np.sum(each, axis=0)
        moves = sums[:-1]
        left = sums[-1] - np.einsum("ab,ab->b", moves, moves)
        spread = np.sqrt(np.maximum(left, 0) / (len(fit.units) - len(fit)))
        return np.vstack([fit.loadings @ moves, np.outer(fit.scales, spread)])


def _stretched(part: Part) -> Floats:
    """Residuals, given back the spread that fitting took from them."""
    spare = 1 - part.leverage
    return np.where(spare > LONE, part.residuals / np.sqrt(spare.clip(LONE)), 0)
