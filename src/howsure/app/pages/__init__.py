"""One module a page: its menus, and the work behind its requests."""

from howsure.app.form import Reply


def joined(*parts: Reply) -> Reply:
    """A simulator's reply, from parts that each hold some `text` and some of the `plot`."""
    return {key: {k: v for part in parts for k, v in part[key].items()} for key in ("text", "plot")}
