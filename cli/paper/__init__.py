"""`basisline paper`."""

from . import amending, real_book
from .evening import app

app.add_typer(real_book.app)
app.add_typer(amending.app)

__all__ = ["app"]
