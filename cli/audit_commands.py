"""`basisline audit`: the search for look-ahead."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option, Typer

from .options import Changes, ConfigName, End, Jobs, Json, RunStore, Start, settings_from
from .terminal import print_json, progress_bars, say

app = Typer()


@app.command()
def audit(
    config: ConfigName,
    full: Annotated[
        bool, Option("--full", help="Test all dates, and not just 61 sessions around a refit.")
    ] = False,
    store: RunStore = None,
    out: Annotated[Path | None, Option(help="A folder for the result, as audit.json.")] = None,
    start: Start = None,
    end: End = None,
    jobs: Jobs = None,
    cache: Annotated[Path | None, Option(help="Has no effect: an audit uses no cache.")] = None,
    changes: Changes = None,
    as_json: Json = False,
) -> None:
    """Test a config for look-ahead, including your own models and strategies."""
    import json

    from ..data.files import write_atomically
    from ..engine import audit

    settings = settings_from(config, changes, start, end)
    with progress_bars() as progress:
        found = audit(settings, store, full=full, jobs=jobs, progress=progress)
    span = {"first": str(found.config.start), "last": str(found.config.end)}
    checks = found.checks.to_dict("records")
    result = {"passed": found.passed, **span, "checks": checks, "limits": found.limits}
    if out:
        write_atomically(out / "audit.json", json.dumps(result, indent=2).encode())
    if as_json:
        print_json(result)
    else:
        say(f"\nLook-ahead audit: {settings.title}, {span['first']} to {span['last']}\n", "bold")
        for check, subject, fault in found.checks.to_numpy():
            say(f"{'FAULT' if fault else 'ok':5}  {check}: {subject}", "red" if fault else None)
            if fault:
                say(f"       {fault}")
        if found.limits:
            say("\nNot covered\n" + "\n".join(f"- {limit}" for limit in found.limits))
        verdict = "The checks passed, but cannot rule out look-ahead in what is not covered."
        verdict = verdict if found.limits else "No look-ahead was found."
        say(f"\n{verdict if found.passed else 'The audit found a fault.'}", "bold")
    if not found.passed:
        raise Exit(1)
