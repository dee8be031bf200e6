"""The ways to show a result. Each loads its libraries only when it is used."""


class Shown:
    """Shared by one result and by several."""
