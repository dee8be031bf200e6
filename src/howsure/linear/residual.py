"""Keep the regressors, and draw the residuals with replacement."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from howsure.arrays import Floats
from howsure.engine.runner import Runner, Task
from howsure.engine.sampling import sampler_for
from howsure.kernels.linear import LONE
from howsure.linear.fit import Fit


@dataclass(frozen=True, eq=False)
class Residuals:
    """Standard errors are the classical ones, since the scheme takes all errors to be alike."""

    fit: Fit
    key: int

    def draw(self, runner: Runner, total: int, errors: bool, share: float) -> Floats:
        """Each coefficient's change in each resample; then, with `errors`, its standard error."""
        sampler, rows = sampler_for(None, self.fit.units, self.key), len(self.fit.units)
        pool = self._pool()

        def work(first: int, count: int) -> Floats:
            picks = np.asarray(sampler(first, count).picks)
            found = self._refit(lambda span: pool[picks[:, span]])
            return found if errors else found[: len(self.fit)]

        return runner.run(Task(work, rows * len(self.fit), 2 * rows), total, share)

    def errors(self) -> Floats:
        return self._refit(lambda span: self.fit.residuals[None, span])[len(self.fit) :, 0]

    def _pool(self) -> Floats:
        """Residuals, centred and given back the spread that fitting took from them."""
        pool = np.empty(len(self.fit.units))
        for span, part in self.fit.parts():
            spare = 1 - part.leverage()
            pool[span] = np.where(spare > LONE, part.residuals / np.sqrt(spare.clip(LONE)), 0)
        pool -= pool.mean()
        return pool

    def _refit(self, noise_in: Callable[[slice], Floats]) -> Floats:
        fit, each = self.fit, []
        for span, part in fit.parts():
            noise = noise_in(span)
            each.append(np.vstack([part.basis @ noise.T, np.einsum("bi,bi->b", noise, noise)]))
        sums = np.sum(each, axis=0)
        moves = sums[:-1]
        left = sums[-1] - np.einsum("ab,ab->b", moves, moves)
        spread = np.sqrt(np.maximum(left, 0) / (len(fit.units) - len(fit)))
        errors = np.outer(np.linalg.norm(fit.loadings, axis=1), spread)
        return np.vstack([fit.loadings @ moves, errors])
