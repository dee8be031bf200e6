"""The local app: analyse a file in a browser, and watch resampling happen."""

from howsure.errors import HowsureError, missing_extra

__all__ = ["serve"]


def serve(port: int | None = None, browser: bool = True) -> None:
    """Serve the app on loopback until interrupted. Without a `port`: 8495, or any free one."""
    try:
        import starlette  # noqa: F401
        import uvicorn  # noqa: F401
    except ImportError:
        raise HowsureError(missing_extra("The app", "app")) from None
    from howsure.app.server import run

    run(port, browser)
