"""Runs an index again whenever its sources change."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from twofold.cli.terminal import complain, say
from twofold.errors import SourceError, TwofoldError

_TICK_MS = 500


def keep_running(run: Callable[[], None], sources: Sequence[str], store: str) -> None:
    """The watcher starts before the first run, so that no change falls between them. A failed run ends nothing."""
    import watchfiles

    roots = [Path(source).expanduser().resolve() for source in sources]
    own = [] if "://" in store else [Path(store).expanduser().resolve()]
    if missing := [root for root in roots if not root.exists()]:
        raise SourceError(f"{missing[0]} does not exist. Check the path.")

    def matters(change: object, name: str) -> bool:
        below = (Path(name).relative_to(root).parts for root in roots if Path(name).is_relative_to(root))
        is_seen = any(not any(part.startswith(".") and part != ".gitignore" for part in parts) for parts in below)
        return is_seen and not any(map(Path(name).is_relative_to, own))

    def identities() -> list[int]:
        return [root.stat().st_ino if root.is_dir() else 0 for root in roots]

    with suppress(KeyboardInterrupt):
        while True:  # A build may replace a whole folder, and then the watcher must start again.
            watched = identities()
            # Editors save by replacing a file, so its folder is what must be watched.
            folders = {next(up for up in (root, *root.parents) if up.is_dir()) for root in roots}
            events = watchfiles.watch(*folders, watch_filter=matters, rust_timeout=_TICK_MS, yield_on_timeout=True)
            for tick, changes in enumerate(events):
                if identities() != watched:
                    break
                if changes or not tick:
                    try:
                        run()
                    except TwofoldError as error:
                        complain(str(error))
                    say(("Watching for changes. Ctrl-C stops.", "dim"), stderr=True)
