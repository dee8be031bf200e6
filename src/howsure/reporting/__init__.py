"""How results are shown: words, tables, charts, frames and the HTML report.

`presenter.Presenter` says what a kind of result must supply, and `presenters` has one for each
kind. The other modules lay out what a presenter gives them, and know no kind of result.
"""
