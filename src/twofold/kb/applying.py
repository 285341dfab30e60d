"""The calls that apply a `twofold.toml`, and write one."""

from pathlib import Path
from typing import TYPE_CHECKING

from twofold.errors import TwofoldError
from twofold.kb.curating import Curating
from twofold.kb.writing import Writing
from twofold.models.registry import Named
from twofold.records import ApplyReport, Change, IndexReport, Progress

if TYPE_CHECKING:
    from twofold.config.sources import SourcesPlan, Step


def _postponed(change: Change) -> Change:
    """No source is removed in a run in which another has failed."""
    if (change.action, change.kind) != ("remove", "source"):
        return change
    return Change("keep", "source", change.name, "it is removed only once the other sources sync")


class Applying(Curating, Writing):
    def apply(
        self,
        path: Named = "twofold.toml",
        *,
        dry_run: bool = False,
        lift: bool = False,
        prune: bool = False,
        moved: bool = False,
        progress: Progress | None = None,
    ) -> ApplyReport:
        """Make the knowledge base match a `twofold.toml`, and sync the sources that the file declares.

        Args:
            path: The file. The paths in it are relative to its folder.
            dry_run: Report the differences, and write nothing.
            lift: Drop the groups, patterns, excluded phrases and hide rules that the file had and no longer has.
            prune: Remove the sources that the file had and no longer has, with their pages.
            moved: Treat a source whose name is stored with another location as that source, in a new place.
            progress: A function that is called with the name of a stage, the work done so far, and the total.

        Returns:
            A report with the `changes` to the configuration, and the `IndexReport` of the sync in `pages`. A source
            that fails keeps its pages, stops no other, and is named in `pages.sync_errors`.

        Raises:
            InvalidInput: The file has a mistake. Nothing is changed.
        """
        from twofold.config.file import read_config
        from twofold.config.memory import remember
        from twofold.config.questions import QuestionsPlan
        from twofold.config.rules import RulesPlan, add_hide_rules, copy_hide_rules
        from twofold.config.settings import plan_settings
        from twofold.config.sources import SourcesPlan

        file, store = read_config(Path(path)), self._store
        settings = plan_settings(store, file, self.settings, lift)
        sources = SourcesPlan(store, file, self.sources(), lift, prune, moved)
        with file.document.checking("settings"):
            self.settings.changed(settings.values)
        with file.document.checking("rules"):
            rules = RulesPlan(store, file.rules, lift)
        report = ApplyReport([*settings.changes, *sources.changes, *rules.changes])
        if dry_run:
            report.changes += copy_hide_rules(store, sources.renamings(), dry_run)
            self._sync_declared(sources, report.pages, dry_run, progress)
            report.changes += QuestionsPlan(store, file).changes
            return report

        self.configure(**settings.values)
        remember(store, "settings", settings.memory)
        add_hide_rules(store, file.rules)
        report.changes += copy_hide_rules(store, sources.renamings(), dry_run)
        failed = self._sync_declared(sources, report.pages, dry_run, progress)
        synced = {prefix.partition("/")[0] for prefix in report.pages.prefixes}
        for source in self.sources():  # A crawl that met an outage returns a report, and notes its error.
            if source.error and source.name in synced:
                report.pages.sync_errors.setdefault(source.name, source.error)
        if failed:
            report.changes = [_postponed(change) for change in report.changes]
        else:
            self._remove_undeclared(sources, synced, report.pages)
        sources.remember(failed)
        # Rules and questions name pages, so they follow the sources. All of these come before the slow embedding.
        rules = RulesPlan(store, file.rules, lift)
        rules.carry_out()
        for page in rules.waiting():
            report.pages.warnings[page] = "there is no such page, so its rule waits for one"
        questions = QuestionsPlan(store, file)
        if questions.has_work():
            with self._writer.teaching(progress) as teacher:
                for page in questions.teach(teacher):
                    report.pages.warn(page, "there is no such page, so its questions were left out")
        questions.remember()
        report.changes += questions.changes
        if store.generation():
            report.pages.extend(self.reembed(progress=progress))
        return report

    def export_config(self, folder: Named = ".") -> str:
        """Describe this knowledge base as a `twofold.toml`.

        Args:
            folder: Where the file will be kept. Paths within this folder are written relative to it.

        Returns:
            The text of the file.
        """
        from twofold.config.export import export_config

        return export_config(self._store, self.settings, self.sources(), self.rules(), Path(folder).resolve())

    def _sync_declared(
        self, plan: "SourcesPlan", report: IndexReport, dry_run: bool, progress: Progress | None
    ) -> list["Step"]:
        """Adds each run to the report, and returns the sources that failed."""
        failed = []
        for step in plan.steps:
            try:
                if not dry_run:
                    plan.restrict_parts(step)
                report.extend(
                    self.index(step.location, **step.arguments, dry_run=dry_run, embed=False, progress=progress)
                )
                for part in [] if dry_run else step.changed_parts():
                    of_part = self.index(part.location, **part.arguments, embed=False, progress=progress)
                    of_part.unchanged, of_part.unread = 0, {}  # The source has counted them.
                    report.extend(of_part)
            except (TwofoldError, OSError) as error:
                report.sync_errors[step.label] = str(error)
                failed.append(step)
        return failed

    def _remove_undeclared(self, plan: "SourcesPlan", synced: set[str], report: IndexReport) -> None:
        """A source that was `synced` in this run is still declared, however its location is now written."""
        for name in set(plan.removed_sources) - synced:
            report.removed += self.remove_source(name)
        for file in plan.removed_files:
            pages = self._store.page_versions([file])
            report.removed += self.delete(page for page in pages if page == file or page.startswith(f"{file}/"))
