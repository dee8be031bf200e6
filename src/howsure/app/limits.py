"""How much the app takes on. docs/app.md states each limit."""

UPLOAD_BYTES = 100 * 10**6
CHOICE_BYTES = 100_000
SECONDS = 300
JOBS = 4  # At once. Others wait their turn.

RESAMPLES = 1_000_000
COLUMNS = 1000
RESULT_ROWS = 200
REPLICATES = 20_000_000  # Resamples times rows of results, or points of curves.

POINTS = 200  # In a simulated sample, or in each of two groups.
DRAWS = 50_000
EXPERIMENTS = 5000

TOO_LARGE = (
    f"The app takes files of up to {UPLOAD_BYTES // 10**6} MB. "
    "For a larger one, use the command line, as in: howsure ci FILE 'mean(x)'"
)
