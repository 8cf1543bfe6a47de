"""What a report needs that takes longer to load than the report takes to write."""

from importlib import import_module

_SLOW = ("quantstats", "plotly.offline")


def load_libraries() -> None:
    """For a process that will write a report later. quantstats restyles its matplotlib."""
    for name in (".pages.run_page", ".pages.sweep_page", *_SLOW):
        import_module(name, __package__)
