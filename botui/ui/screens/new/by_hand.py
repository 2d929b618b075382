"""The form's fields for a study whose results are typed in, and their checks."""

from botui.core.files import STUDY_SUFFIX
from botui.core.space.spec import parse_pairs
from botui.run.prepare.options import RunOptions
from botui.ui.screens.new import related
from botui.ui.screens.new.draft import (
    Draft,
    FieldSpec,
    FormCheck,
    check_goal_fields,
    check_name,
    check_parameters,
    goal_fields,
    typed,
)

ROW = "parameter "  # starts the key of a parameter's field, which ends in its number
HINT = "temp=160..240:step=5   eggs=1..4:int   flour=wheat,rye"


def fields(draft: Draft) -> list[FieldSpec]:
    """The form's fields, with an empty one for a parameter after the last that is filled in."""
    filled = max((int(key.removeprefix(ROW)) for key in draft if key.startswith(ROW) and typed(draft, key)), default=0)
    return [
        FieldSpec(f"{ROW}1", "Parameter 1", HINT, "a name, =, and its range or options"),
        *(FieldSpec(f"{ROW}{n}", f"Parameter {n}", HINT, "another, if you have one") for n in range(2, filled + 2)),
        *goal_fields("Result", "A name for what you will measure, such as taste or yield."),
        *related.FIELDS,
        FieldSpec("name", "Name"),
    ]


def check(draft: Draft) -> FormCheck:
    """Check every field, and gather the study's definition."""
    verdict = FormCheck()
    specs: dict[str, tuple[str, str]] = {}
    for key in (spec.key for spec in fields(draft) if spec.key.startswith(ROW) and typed(draft, spec.key)):
        with verdict.problem_of(key):
            pairs = parse_pairs(typed(draft, row) for row in (*specs, key))
            specs[key] = pairs.popitem()
    if not (specs or verdict.problems):
        verdict.problems[f"{ROW}1"] = "Name something that you can set, and its range, as in temp=160..240."
    space = check_parameters(verdict, specs)
    verdict.options = RunOptions(change=check_goal_fields(verdict, draft, None if verdict.problems else space))
    related.check(verdict, draft)
    check_name(verdict, draft, "study", (STUDY_SUFFIX,))
    return verdict
