"""HTML from the app's templates, with every value escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from howsure.app.controls import app_words
from howsure.request.remedies import reword

_TEMPLATES = Environment(
    loader=PackageLoader("howsure.app"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["in_app_words"] = lambda message: reword(message, app_words)


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(values)
