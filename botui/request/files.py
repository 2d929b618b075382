"""Telling a study, a sweep and a table apart. A study is known by its first line, and the others by their names."""

from pathlib import Path

from botui.core.files import SWEEP_SUFFIX, is_study

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
TEXT_SUFFIX = ".txt"  # this says nothing of a file, so it will do for a study as for a table


def is_sweep(file: str) -> bool:
    """Whether a file is named as a sweep and holds no study, since a study may have any name."""
    return Path(file).suffix.lower() == SWEEP_SUFFIX and not is_study(file)


def is_sweep_or_study(word: str) -> bool:
    """Whether the first word after `botui run`'s options names a sweep or a study, and so is no program."""
    return is_sweep(word) or Path(word).suffix.lower() == ".jsonl" or is_study(word)


def study_path(file: str) -> str:
    """The path of the study that a file stands for: a sweep's is the one that it saves to, and any other is itself."""
    if not is_sweep(file):
        return file
    from botui.request.sweep import read_sweep

    return read_sweep(file).study or file
