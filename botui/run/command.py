"""The user's command: checking it, naming it, and filling in a trial's values."""

import re
import shutil
from collections.abc import Collection, Sequence
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from botui.core.conditions import parents
from botui.core.errors import BotuiError
from botui.core.parameters import Parameter
from botui.core.space import Space
from botui.core.trial import Trial
from botui.core.values import Value

SEED = r"(?<!\$)\{seed\}"  # a shell's own ${seed} stays
KEY = re.compile(r"[-+\w.:/@\[\]{}]+")
FLAG = re.compile(r"--?(?:[^\W\d]|(?<=--)[\d{])[-\w.:{}]*")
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
    deciding = parents(space)  # these show in which other arguments there are
    for name in space:
        if name not in deciding and not any(f"{{{name}}}" in word for word in argv):
            raise BotuiError(f"The command does not use the parameter {name!r}; write {{{name}}} where its value goes.")
    if re.match(r"[A-Za-z_]\w*=", argv[0]):
        raise BotuiError(f"Only a shell reads {argv[0]!r} as a variable; put env before it.")
    if local and "{" not in argv[0].partition(" ")[0] and not shutil.which(argv[0]):
        cause = "it is not an executable file" if Path(argv[0]).exists() else "there is no such program"
        hint = "; give each argument as a word of its own, or use sh -c" if " " in argv[0] else ""
        raise BotuiError(f"Cannot start {argv[0]!r}: {cause}{hint}.")


def fill(argv: Sequence[str], space: Space, trial: Trial) -> list[str]:
    """In one pass, so that braces in a value stay as they are. An empty option, alone, leaves no argument."""
    absent = {f"{{{name}}}": "" for name in space if name not in trial.params}
    values = absent | {f"{{{name}}}": _argument(space[name], value) for name, value in trial.params.items()}
    values["{trial}"] = str(trial.id)
    pattern = re.compile("|".join([*map(re.escape, values), SEED]))
    values.setdefault("{seed}", str(trial.replicate))
    kept = (word for word, following in pairwise([*argv, ""]) if not _is_only_for(absent, word, following))
    return [pattern.sub(lambda match: values[match[0]], word) for word in kept if values.get(word) != ""]


def _is_only_for(absent: Collection[str], word: str, following: str) -> bool:
    """Whether an argument is `key={name}`, or the flag before `{name}`, of a parameter that does not apply."""
    key, _, value = word.partition("=")
    return (value in absent and bool(KEY.fullmatch(key))) or (following in absent and bool(FLAG.fullmatch(word)))


def _argument(parameter: Parameter, value: Value) -> str:
    """Argument parsers take -5e-07 for an option, and -0.0000005 for a number."""
    text = parameter.spell(value)
    tiny = not parameter.options and re.fullmatch(r"-[\d.]+e-\d\d", text)
    return format(Decimal(text), "f") if tiny else text


def title(argv: Sequence[str]) -> str:
    """A word for the command: its script or program, rather than the shell or interpreter around it."""
    names = (Path(word).name for argument in argv for word in argument.split())
    plain = (name for name in names if re.fullmatch(r"[^\W\d][\w.+-]*", name) and not WRAPPERS.fullmatch(name))
    return Path(next(plain, "study")).stem[:40]
