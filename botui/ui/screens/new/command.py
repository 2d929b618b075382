"""The form's fields for a study of a command, their checks, and starting the run from the sweep that they make."""

from pathlib import Path

import click
import numpy as np
from msgspec.structs import replace

from botui.core import words
from botui.core.definition import Definition
from botui.core.errors import BotuiError
from botui.core.files import STUDY_SUFFIX, SWEEP_SUFFIX
from botui.core.goals import WALLTIME
from botui.core.space.settings import Params, Space, drop_inapplicable, is_complete
from botui.core.space.spec import parse_pairs, write_list
from botui.request import Remarks
from botui.request.options import run_parameters
from botui.request.run import checked_start, parse_run_options
from botui.request.sweep import read_sweep
from botui.request.sweep_writer import sweep_text, write_new_sweep
from botui.run import check_posix
from botui.run.command import check_command, check_metric_name, check_pattern
from botui.run.prepare.first_run import FirstRun
from botui.run.prepare.naming import command_name
from botui.run.prepare.study import DEFAULT_TRIALS
from botui.ui.frames.frame import Session
from botui.ui.frames.opening import start_sweep
from botui.ui.screens.new import related, shell
from botui.ui.screens.new.draft import (
    GOAL_SUFFIXES,
    Draft,
    FieldSpec,
    FormCheck,
    check_goal_fields,
    check_name,
    check_parameters,
    goal_fields,
    typed,
)

EXAMPLE = "python train.py --rate {rate} --depth {depth}"
RANGE_HINT = "0..1   1..8:int   1e-5..0.1:log   30..90:step=5   adam,sgd"
PATTERN_HINT = "Finds the metric's line: a regular expression with one group."


def fields(draft: Draft) -> list[FieldSpec]:
    """The form's fields, with one for each `{name}` in the command."""
    names = shell.parameter_names(typed(draft, "command"))
    direction, metric, direction2, metric2, *conditions = goal_fields(
        "Metric", "A name that it prints, as in loss: 0.31. Run once lists them."
    )
    return [
        FieldSpec("command", "Command", "Write {name} wherever botui is to try values.", EXAMPLE),
        *(FieldSpec(f"{{{name}}}", f"  {name}", RANGE_HINT, "a range, or options") for name in names),
        direction,
        metric,
        FieldSpec("pattern", "Pattern", PATTERN_HINT, is_extra=True),
        direction2,
        metric2,
        FieldSpec("pattern2", "Pattern", PATTERN_HINT, is_extra=True),
        *conditions,
        *related.FIELDS,
        FieldSpec("result", "Result", "Which value of a curve counts: last, best or mean.", "last", is_extra=True),
        FieldSpec("timeout", "Time-out", "Ends a trial that takes longer, as in 90s or 2h.", is_extra=True),
        FieldSpec("starts", "Baseline", "Optional: your present settings, to compare the best with."),
        FieldSpec("trials", "Trials", "How many times to run the command.", str(DEFAULT_TRIALS)),
        FieldSpec("jobs", "Jobs", "How many to run at once.", "1"),
        FieldSpec("name", "Name"),
    ]


def check(draft: Draft) -> FormCheck:
    """Check every field, and gather the options of the run."""
    verdict = FormCheck()
    line = typed(draft, "command")
    specs = {f"{{{name}}}": (name, typed(draft, f"{{{name}}}")) for name in shell.parameter_names(line)}
    space = check_parameters(verdict, specs)
    is_space_known = bool(space) and not verdict.problems
    with verdict.problem_of("command"):
        _check_line(verdict, line, space)
    change = check_goal_fields(verdict, draft, space if is_space_known else None)
    verdict.options = replace(verdict.options, change=change, trials=DEFAULT_TRIALS)
    _check_metrics(verdict, draft)
    _check_run_options(verdict, draft)
    if is_space_known:
        with verdict.problem_of("starts"):
            _check_baseline(verdict, typed(draft, "starts"))
    related.check(verdict, draft)
    check_name(verdict, draft, command_name(verdict.options.argv or ()), (SWEEP_SUFFIX, STUDY_SUFFIX))
    verdict.preview = sweep_text(verdict.options)
    return verdict


def first_run(verdict: FormCheck) -> FirstRun:
    """A run of the command at the baseline, with the middle of the range for any parameter that that leaves out."""
    options, space = verdict.options, verdict.options.change.space
    baseline = checked_start(space, options.starts[0]) if options.starts else {}
    return FirstRun(options.command(), space, drop_inapplicable(space, _middle(space) | baseline))


def save(verdict: FormCheck) -> None:
    """Write the sweep's file, which must be new."""
    write_new_sweep(verdict.path, verdict.options)


def start(verdict: FormCheck, remark: Remarks, tried: FirstRun | None = None) -> Session:
    """Save the sweep, and start a runner on it as `botui run` would. If the sweep is refused, its file goes again.

    The run that was `tried` counts as the baseline's trial, if it is just what that trial would do.
    """
    save(verdict)
    try:
        return start_sweep(read_sweep(verdict.path), remark, tried.keep_as_baseline if tried else None)
    except BotuiError:
        if not Path(verdict.path.removesuffix(SWEEP_SUFFIX) + STUDY_SUFFIX).exists():  # a study needs its sweep
            Path(verdict.path).unlink()
        raise


def _check_line(verdict: FormCheck, line: str, space: Space) -> None:
    """Check the typed command, given those of its parameters that are known, and put it into the options."""
    check_posix()
    if not line:
        raise BotuiError("Type the command to tune, with {name} wherever botui is to try values.")
    argv, env = shell.split_line(line, space)
    verdict.options = replace(verdict.options, argv=argv, env=env or None)
    check_command(verdict.options.command(), space)
    if not (names := shell.parameter_names(line)):
        raise BotuiError("Write {name} in place of each value that botui is to find, as in --rate {rate}.")
    how = f"; {argv[0]} runs it, for the {syntax}" if (syntax := shell.shell_syntax(line)) else ""
    for name in (name for name, parameter in space.items() if syntax and parameter.when):
        verdict.understood[f"{{{name}}}"] += "; otherwise it is empty, and the shell keeps any flag before it"
    verdict.understood["command"] = words.count(len(names), "parameter") + how


def _check_metrics(verdict: FormCheck, draft: Draft) -> None:
    """Check each goal's metric as one that a command prints, and put its pattern into the options."""
    patterns: dict[str, str] = {}
    for suffix in GOAL_SUFFIXES:
        metric, regex = typed(draft, f"metric{suffix}"), draft.get(f"pattern{suffix}", "")
        with verdict.problem_of(f"metric{suffix}"):
            check_metric_name(metric)
        if metric == WALLTIME and f"metric{suffix}" in verdict.understood:
            verdict.understood[f"metric{suffix}"] += "; botui times each run itself"
        if metric and regex.strip():
            with verdict.problem_of(f"pattern{suffix}"):
                for name, pattern in parse_pairs([f"{metric}={regex}"], verbatim=True).items():
                    check_pattern(name, pattern)
                    patterns[name] = pattern
                    verdict.understood[f"pattern{suffix}"] = f"{name} is read from the last line that fits this"
    verdict.options = replace(verdict.options, patterns=patterns or None)


def _check_run_options(verdict: FormCheck, draft: Draft) -> None:
    """Check the fields that are each one flag of `botui run`, by that flag's own type, and put them in the options."""
    for param in run_parameters():
        if (key := str(param.name)) in ("trials", "jobs", "result", "timeout") and (text := typed(draft, key)):
            with verdict.problem_of(key):
                try:
                    value = param.type.convert(text, None, None)
                except click.BadParameter as error:
                    raise BotuiError(error.message[:1].upper() + error.message[1:]) from None
                verdict.options = parse_run_options({key: value}, None).applied_to(verdict.options)
    if seconds := verdict.options.timeout:
        verdict.understood["timeout"] = f"a trial fails after {words.duration(seconds)}"


def _check_baseline(verdict: FormCheck, text: str) -> None:
    """Check the typed starting settings and put them into the options, or else offer an example of some."""
    change = verdict.options.change
    space = change.space
    middle = drop_inapplicable(space, _middle(space))
    verdict.placeholders["starts"] = ",".join(
        f"{name}={write_list([space[name].format_value(value)])}" for name, value in middle.items()
    )
    if not (starts := parse_run_options({"starts": [text]}, None).starts):
        return
    params = checked_start(space, starts[0])
    verdict.options = replace(verdict.options, starts=starts)
    remark = ""
    if not is_complete(space, params):
        remark = "; to be compared with, it needs every parameter"
    elif broken := Definition(space, (), seed=0, where=change.where or ()).violated_constraints(params):
        remark = f", although it breaks the limit {broken[0]}"
    verdict.understood["starts"] = f"{words.assignments(space, params)} is tried first{remark}"


def _middle(space: Space) -> Params:
    """The middle of each range or of ordered options, in few digits, and the first of any other options."""
    middle = {}
    for name, parameter in space.items():
        value = parameter.as_python_value(parameter.decode(np.array([0.5 if parameter.ordered else 0.0]))[0])
        rounded = float(f"{value:.3g}") if parameter.is_continuous else value
        middle[name] = rounded if parameter.contains_value(rounded) else value
    return middle
