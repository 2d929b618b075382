"""What one trial is started with: its arguments, its variables, its slot and its copies of the templates."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from botui.core.errors import BotuiError
from botui.core.events import Command
from botui.core.space import Space
from botui.core.trial import Trial
from botui.journal import folder_of
from botui.run import placeholders
from botui.run.slots import Slots
from botui.run.templates import Template, templates_of


@dataclass(frozen=True)
class Launch:
    """It is made by the runner, and may be sent to another machine. Its texts are filled in there."""

    argv: list[str]
    values: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    templates: tuple[Template, ...] = ()
    folder: Path | None = None  # where the copies stay; without one, they go when the trial ends
    slots: Slots | None = None
    numbers: tuple[str, ...] = ()  # the parameters whose options are numbers

    @classmethod
    def of(cls, command: Command, space: Space, trial: Trial, study: Path) -> "Launch":
        templates = templates_of(command)
        on_cluster = bool(command.dask)
        texts = [*command.argv, *command.env.values(), *(template.text for template in templates)]
        wants_slot = "slot" not in space and placeholders.occurs("slot", texts)
        return cls(
            placeholders.arguments(command.argv, space, trial),
            placeholders.values(space, trial),
            command.env,
            templates,
            None if on_cluster else copies_of(study, trial.id),
            Slots(command.jobs, study.resolve()) if wants_slot else None,
            tuple(name for name, each in space.items() if each.options and each.ordered),
        )

    @contextmanager
    def ready(self) -> Iterator[tuple[list[str], dict[str, str]]]:
        """The arguments, and what the environment gains. Enter it on the trial's machine, while that runs."""
        with ExitStack() as stack:
            try:
                values = self.values | ({"slot": str(self.slots.take(stack))} if self.slots else {})
                values |= self._copy(stack, values) if self.templates else {}
            except OSError as error:
                raise BotuiError(f"Cannot write {error.filename or 'a template'}: {error.strerror}.") from None
            env = {name: placeholders.in_text(text, values) for name, text in self.env.items()}
            yield placeholders.in_arguments(self.argv, values, env), env

    def _copy(self, stack: ExitStack, values: dict[str, str]) -> dict[str, str]:
        """Gives the copies' paths."""
        folder = self.folder or Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="botui-", ignore_cleanup_errors=True))
        )
        folder.mkdir(exist_ok=True)
        paths = {template.name: str(folder / template.name) for template in self.templates}
        for template in self.templates:
            template.write(
                folder / template.name, placeholders.in_template(template.text, values | paths, self.numbers)
            )
        return paths


def copies_of(study: Path, trial_id: int) -> Path:
    return folder_of(study) / str(trial_id)
