"""From a command as a user types it at a prompt to its arguments, with a shell around it only if it needs one."""

import re
import shlex
import shutil

from botui.core.errors import BotuiError
from botui.core.space.settings import Space
from botui.request.sweep import SHELL_QUOTED
from botui.run.templates import BUILT_IN_NAMES

PLACEHOLDER = re.compile(r"(?<!\$)\{([^\W\d][\w.-]*)\}")
SHELL_SYNTAX = re.compile(r"[|&;<>$`*?()]|(?<!\S)[~#]|^\w+=")  # where it is not quoted


def parameter_names(line: str) -> list[str]:
    """The names in a command's `{name}` placeholders, in order, without those that botui fills in itself."""
    return [name for name in dict.fromkeys(PLACEHOLDER.findall(line)) if name not in BUILT_IN_NAMES]


def shell_syntax(line: str) -> str:
    """The first part of a command that only a shell can read, such as a pipe or a variable, or "" if there is none."""

    def what_counts(quoted: re.Match[str]) -> str:
        """A plain character in place of quoted text, unless it is in double quotes and has something to expand."""
        expansion = quoted[0].startswith('"') and re.search(r"[$`]", re.sub(r"\\.", "", quoted[0]))
        return expansion[0] if expansion else "."

    match = SHELL_SYNTAX.search(SHELL_QUOTED.sub(what_counts, line))
    return match[0] if match else ""


def split_line(line: str, space: Space) -> tuple[tuple[str, ...], dict[str, str]]:
    """The arguments and the environment's variables that run a typed command.

    A command with shell syntax goes to a shell. Numbers and plain words are filled into its text. Any other option
    travels in a variable, so that the shell never reads it as code.
    """
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise BotuiError(f"The command cannot be split into words: {str(error).lower()}.") from None
    if not shell_syntax(line):
        return tuple(words), {}
    variables = {}
    for index, (name, parameter) in enumerate(space.items()):
        if any(text and shlex.quote(text) != text for text in map(parameter.format_value, parameter.options)):
            variables[f"{{{name}}}"] = f"option_{name if name.isascii() and name.isidentifier() else index}"
    # Without pipefail, a crash before a pipe would pass for a success, with the last loss that it had printed.
    shell = ("bash", "-o", "pipefail") if "|" in line and shutil.which("bash") else ("sh",)
    return (*shell, "-c", _with_variables(line, variables)), {name: text for text, name in variables.items()}


def _with_variables(script: str, variables: dict[str, str]) -> str:
    """A shell's text in which some placeholders are replaced by variables, each as one word or, if empty, as none."""
    opened: list[str] = []  # the quotation marks and brackets that are open, the innermost last

    def follow(match: re.Match[str]) -> str:
        token, inside = match[0], opened[-1] if opened else ""
        if name := variables.get(token):
            expansion = f'${{{name}:+"${name}"}}'  # which is right both inside double quotes and outside any
            return f"'{expansion}'" if inside == "'" else expansion
        if inside == "'":
            if token.endswith("'"):  # a backslash escapes nothing here
                opened.pop()
        elif (inside, token) in (('"', '"'), ("(", ")")):
            opened.pop()
        elif token == "$(" or (inside != '"' and token in ("'", '"', "(")):
            opened.append(token[-1])
        return token

    return re.sub("|".join([*map(re.escape, variables), r"""\\[^{]|\$\(|['"()]"""]), follow, script)
