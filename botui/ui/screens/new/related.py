"""The form's fields for related studies, the folder's files that could be such, and the question about their names."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from botui.core import words
from botui.core.errors import BotuiError, join_with_and
from botui.core.space.spec import parse_list
from botui.request.listing import FolderListing, ListedFile
from botui.request.summaries import FileSummary, SummaryReader
from botui.run.prepare.options import RunOptions
from botui.study.related import MatchQuestion
from botui.ui.screens.dialogs import Menu
from botui.ui.screens.new.draft import Draft, FieldSpec, FormCheck, typed

MAX_FILES_READ = 200  # the newest of a folder, among which related studies are looked for
INVITATION = "Tick those of a similar job. They guide the search, as far as they prove to agree with it."
NO_OFFERS = "Nothing in this folder shares a parameter with this study; type a path."
FIELDS = (
    FieldSpec(
        "like", "Like", "Optional: earlier studies to learn from. Enter lists them.", has_list=True, is_extra=True
    ),
    FieldSpec("match", "Match", "Other names in those studies, as in rate=lr, error=-accuracy", is_extra=True),
)


def items(draft: Draft, key: str) -> list[str]:
    """The items of a field that holds a list. Raises `BotuiError` if its quotation marks do not pair up."""
    return [item for item in parse_list(text) if item] if (text := typed(draft, key)) else []


def check(verdict: FormCheck, draft: Draft) -> None:
    """Put the two fields into the options. The files are only looked for, since this runs at every key."""
    with verdict.problem_of("like"):
        if like := RunOptions.parse(verdict.options.change, {"like": items(draft, "like")}).like:
            if absent := [path for path in like if not Path(path).is_file()]:
                raise BotuiError(f"There is no file {absent[0]}.")
            verdict.options = replace(verdict.options, like=like)
            verdict.understood["like"] = f"it learns from {words.count(len(like), 'file')}; Enter lists others"
    with verdict.problem_of("match"):
        if match := RunOptions.parse(verdict.options.change, {"match": items(draft, "match")}).match:
            verdict.options = replace(verdict.options, match=match)


class FolderOffers:
    """The studies and tables of the present folder, as far as they have been read. Each is read once."""

    def __init__(self) -> None:
        self._summaries: dict[str, FileSummary] = {}  # by the path of the study or the table, newest first
        self._lock = asyncio.Lock()

    @cached_property
    def _unread(self) -> list[ListedFile]:
        with suppress(BotuiError):  # a path can still be typed
            return [file for file in FolderListing().files() if file.study or file.kind == "table"][:MAX_FILES_READ]
        return []

    async def read_one(self) -> bool:
        """Read the next file on another thread, and return whether there was one. So quitting waits for one at most."""
        async with self._lock:
            if not (unread := await asyncio.to_thread(lambda: self._unread)):
                return False
            file = unread.pop(0)
            self._summaries[file.study or file.name] = await asyncio.to_thread(SummaryReader().summary, file)
            return True

    def sharing(self, parameters: Collection[str]) -> list[tuple[str, str]]:
        """The path of each file that has one of these parameters, in any letter case, with a note on what it holds."""
        offers = []
        for path, summary in self._summaries.items():
            theirs = set(map(str.casefold, summary.parameters))
            if shared := [name for name in parameters if name.casefold() in theirs]:
                notes = summary.progress, summary.goal, f"has {join_with_and(shared)}"
                offers.append((path, " · ".join(filter(None, notes))))
        return offers


class MatchMenu(Menu):
    """The menu that asks a `MatchQuestion`. `answers` has the pair for --match that each of its rows stands for."""

    def __init__(self, question: MatchQuestion) -> None:
        metric = question.metric
        rows = {}
        for name in question.candidates:
            rows[name] = name, f"stands for {metric}"
            rows[f"-{name}"] = f"{name}, reversed", "runs the other way, as an error does against an accuracy"
        rows[""] = "None of these", f"learn nothing of {metric} from it"
        text = f"{question.source} has no {metric}. Which of its results stands for it?"
        super().__init__("Match", text, [*rows.values()])
        self.answers = [(metric, theirs) for theirs in rows]
