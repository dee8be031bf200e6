"""Remedies in the words of the shell. tests/app has those of the app."""

import pytest

from howsure.cli import main
from howsure.cli.wording import in_shell_words, shell_words
from howsure.request.remedies import reword


@pytest.mark.parametrize(
    ("python", "shell"),
    [
        ("missing='raise' refuses them.", "--missing raise refuses them."),
        ("Use compare or bootstrap_test.", "Use howsure compare or howsure test --bootstrap."),
        ("Use by in place of strata.", "Use --by in place of --strata."),
        ("With cluster, weights or null, stop.", "With --cluster, --weights or --null, stop."),
        ("time cannot be combined with pair: no.", "--time cannot be combined with --pair: no."),
        ("Try scheme=Blocks(length=9).", "Try --scheme 'blocks(length=9)'."),
        ("Set decimal=',' (--decimal ,) here.", "Set --decimal , here."),
        ("Set missing_values=['-9'] (--missing-values=-9).", "Set --missing-values=-9."),
    ],
)
def test_options_and_verbs_become_flags_and_commands(python, shell):
    assert in_shell_words(python) == shell


@pytest.mark.parametrize(
    "message",
    [
        "Collect more data, or compare how often they occur.",
        "The group 'use cluster' of \"set time\" isn't in `bootstrap_test`.",
        "mean(bootstrap_test) | time=Dinner, level=3 is undefined.",
        "No column 'x'. Choose from: with time, bootstrap_test.",
        "Write C(group, baseline='a'), or add positive= inside the brackets.",
        "A value is missing in time, cluster.",
    ],
)
def test_plain_english_and_the_users_names_stay(message):
    assert in_shell_words(message) == message


def test_the_users_text_stays_though_it_is_not_quoted():
    message = "Rows lack a value in set time. For a series, set cluster."
    assert reword(message, shell_words, own=["set time", "cluster"]) == (
        "Rows lack a value in set time. For a series, set --cluster."
    )


def test_the_shell_words_its_notes_and_its_errors(tmp_path, capsys):
    rows = "".join(f"{day},{day * 7 % 11 or ''}\n" for day in range(40))
    (path := tmp_path / "a.csv").write_text(f"day,set time\n{rows}")
    assert main(["ci", str(path), "mean(`set time`)", "--resamples", "99"]) == 0
    said = " ".join(capsys.readouterr().err.split())
    assert "set time" in said
    assert "--missing raise" in said
    assert main(["test", str(path), "mean(`set time`)", "--time", "day"]) == 2
    assert "howsure test --bootstrap" in capsys.readouterr().err
