"""What the command line prints of a study: the line for each trial, and how a run ends."""

import shlex

from botui import sentences
from botui.core import words
from botui.core.state import State
from botui.core.trial import Trial
from botui.run.command import fill
from botui.study.findings import Lead, compare, lead
from botui.study.model import Model


def line(state: State, trial: Trial) -> str:
    progress = f"{state.ended}/{state.budget.total}" if state.budget else state.ended
    parts = [f"[{progress}] trial {trial.id}", words.settings(state.space, trial.params)]
    if first := state.repeats(trial):
        parts.append(f"(repeats trial {first.id})")
    if trial.duration is not None:
        parts.append(words.duration(trial.duration))
    if trial.state == "failed":
        parts.append(f"failed, {trial.reason}")
    else:
        parts.append(sentences.measured(state, trial) + _mark(state, trial))
    return "  ".join(parts)


def best(state: State) -> list[str]:
    """The settings to use. It takes a model only where results vary."""
    chosen = lead(Model(state))
    return (_lead(state, chosen) if chosen else []) + sentences.passed_over(state)


def conclusion(model: Model, file: str = "FILE") -> list[str]:
    """The settings to use, and how much they gain."""
    state, chosen = model.state, lead(model)
    if not (chosen and state.best):
        return sentences.passed_over(state)
    lines = _lead(state, chosen) + sentences.comparison(state, compare(model, chosen))
    lines += [f"Your starting settings failed: {trial.reason}." for trial in state.failed if trial.origin == "start"]
    if state.noisy and state.best not in chosen.replicates.trials:
        lines += [sentences.luckiest(state, state.best), *_settings(state, state.best)]
    if state.noisy is None:
        check = f"`botui confirm {shlex.quote(file)}` measures" if state.command else "to find out, measure"
        repeated = any(state.replicates(trial).count > 1 for trial in state.done)
        known = "Only one setting has repeated exactly" if repeated else "No setting has been measured twice"
        lines.append(f"{known}, so results may vary; {check} the leaders again.")
    return lines + sentences.passed_over(state)


def importances(model: Model) -> list[str]:
    """Each parameter's, the greatest first, with its range and any remarks."""
    if not model.effects:
        return []
    effects, caveats = sorted(model.effects.items(), key=lambda item: -item[1].total), sentences.caveats(model)
    shares = {name: sentences.share(effect) for name, effect in effects}
    width = max(map(len, shares.values()))
    names = {name: name.ljust(min(max(map(len, shares)), 24)) for name in shares}
    rows = (f"  {shares[name]:>{width}}  {names[name]}  {'; '.join(caveats[name])}".rstrip() for name in shares)
    return ["Importance (total effect):", *rows]


def _mark(state: State, trial: Trial) -> str:
    if trial.state == "done" and state.noisy and (replicates := state.replicates(trial)).count > 1:
        return f" ({sentences.replicated(state, replicates)})"
    return " (best)" if trial == state.best else ""


def _lead(state: State, chosen: Lead) -> list[str]:
    heading, value, notes = sentences.lead(state, chosen)
    aside = f" ({'; '.join(notes)})" if notes else ""
    place = words.listed("trial", [trial.id for trial in chosen.replicates.trials])
    return [f"{heading}: {state.first.metric} {value}{aside}, in {place}", *_settings(state, chosen.trial)]


def _settings(state: State, trial: Trial) -> list[str]:
    """A trial's settings, and the command line that reproduces it."""
    lines = [f"  {words.settings(state.space, trial.params)}"]
    if state.command:
        lines.append(f"  {shlex.join(fill(state.command.argv, state.space, trial))}")
    return lines + sentences.out_of_reach(state, trial.params)
