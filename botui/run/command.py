"""The user's command: filling in a trial's values, and noticing when the files that it names have changed."""

import hashlib
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from botui.core.errors import BotuiError
from botui.core.space import Space, spell
from botui.core.state import Trial

LARGEST_DIGESTED = 64 * 2**20  # of a larger file, the size and the time stand in for the content
WORD = re.compile(r"""[^\s'"<>|;&()=,]+""")
WRAPPERS = re.compile(
    r"(ba|da|z|k)?sh|(python|pypy)[\d.]*|env|uvx?|run|poetry|pipefail|time|nice|exec|set|node|julia|perl|ruby|Rscript|import"
)


def check(argv: Sequence[str], space: Space, local: bool) -> None:
    if not argv:
        raise BotuiError("Give the command to tune after --, as in: -- python train.py --rate {rate}.")
    if "trial" in space:
        raise BotuiError("A parameter cannot be called 'trial', since {trial} stands for the trial's id; rename it.")
    if any(re.search("[\ud800-\udfff]", word) for word in (*argv, *space, str(Path.cwd()))):
        raise BotuiError("The command or its folder's name is not valid UTF-8, so it cannot be saved in a study.")
    for name in space:
        if not any(f"{{{name}}}" in word for word in argv):
            raise BotuiError(f"The command does not use the parameter {name!r}; write {{{name}}} where its value goes.")
    if local and "{" not in argv[0].partition(" ")[0] and not shutil.which(argv[0]):
        cause = "it is not an executable file" if Path(argv[0]).exists() else "there is no such program"
        hint = "; give each argument as a word of its own, or use sh -c" if " " in argv[0] else ""
        raise BotuiError(f"Cannot start {argv[0]!r}: {cause}{hint}.")


def fill(argv: Sequence[str], space: Space, trial: Trial) -> list[str]:
    """In one pass, so that braces in a value stay as they are."""
    values = {f"{{{name}}}": spell(space[name], value) for name, value in trial.params.items()}
    values["{trial}"] = str(trial.id)
    pattern = re.compile("|".join(map(re.escape, values)))
    return [pattern.sub(lambda match: values[match[0]], word) for word in argv]


def title(argv: Sequence[str]) -> str:
    """A word for the command: its script or program, rather than the shell or interpreter around it."""
    names = (Path(word).name for argument in argv for word in [argument, *argument.split()][" " in argument :])
    plain = (name for name in names if re.fullmatch(r"[^\W\d][\w.+-]*", name) and not WRAPPERS.fullmatch(name))
    return Path(next(plain, "study")).stem[:40]


def named_files(argv: Sequence[str]) -> list[str]:
    """What could be a file's name: each argument, each word in one, and the module after -m."""
    words = [*argv, *(word for argument in argv for word in WORD.findall(argument))]
    modules = [word.replace(".", "/") + ".py" for flag, word in pairwise(words) if flag == "-m"]
    return list(dict.fromkeys(words + modules))


def digests(folder: str, names: Sequence[str]) -> dict[str, str]:
    """For those names that are readable files."""
    found = {}
    for name in names:
        with suppress(OSError):
            path = Path(folder, name)
            if path.is_file() and path.stat().st_size > LARGEST_DIGESTED:
                found[name] = stamp(path)
            elif path.is_file():
                found[name] = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    return found


def stamp(path: Path) -> str:
    with suppress(OSError):
        return f"{path.stat().st_size}@{path.stat().st_mtime_ns}"
    return ""
