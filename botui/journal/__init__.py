"""Where a study's events are kept, and who is running it."""

from botui.journal.file import FileJournal, folder_of
from botui.journal.format import is_study
from botui.journal.memory import Journal
from botui.journal.runners import Runners, runners_of

__all__ = ["FileJournal", "Journal", "Runners", "folder_of", "is_study", "runners_of"]
