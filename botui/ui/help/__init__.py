"""The text of the help page of a lesson, a study or a table: the view's marks, and the method with the present numbers.

The text is in the Markdown files of this folder. views.md has a section for each view. background.md follows it, and
takes in loop.md for a study with one objective or none, and front.md for one with several.
"""

from importlib.resources import files

from botui.core import words
from botui.core.space.settings import as_columns
from botui.report import sentences
from botui.study.analysis import hypervolume_history
from botui.ui.frames import controls
from botui.ui.views.shared.scene import Scene

BEST_BY_DIRECTION = {"minimize": "lowest", "maximize": "highest", None: "nearest its target"}


def view_markdown(view: str, is_lesson: bool = False) -> str:
    """What the named view shows, and what its marks mean. Some views have a section of their own for lessons."""
    sections = dict(section.split("\n", 1) for section in _fill_template("views.md").split("\n# "))
    if is_lesson:
        return sections.get(f"{view} in a lesson", sections[view].replace("trial", "sample"))
    return sections[view]


def background_markdown(scene: Scene) -> str:
    """The method and its background. Only numbers are filled in, so none of the user's text is read as Markdown."""
    method = _front_section(scene) if scene.state.has_trade_off else _loop_section(scene)
    return _fill_template("background.md", loop=method)


def _loop_section(scene: Scene) -> str:
    """The part of the page that explains the optimisation loop, for a study without a trade-off."""
    state, objective = scene.state, scene.state.objective
    direction = objective.outcome.direction if objective else None
    return _fill_template(
        "loop.md",
        goal=BEST_BY_DIRECTION[direction] if objective else "within its requirements",
        count=words.count(len(state.done), "result"),
        best=rf", and the best is y\* = {words.result_or_state(objective, state.best)}"
        if objective and state.best
        else "",
        model=_describe_model(scene),
        ucb="μ + κσ" if direction == "maximize" else "κσ − μ",
        gain="μ − y* − ξ" if direction == "maximize" else "y* − μ − ξ",
        choice=_describe_acquisition(scene),
    )


def _describe_acquisition(scene: Scene) -> str:
    """The sentences on which acquisition function is in use, and on what the model expects at the next sample."""
    state, trial = scene.state, scene.next_trial
    strategy = state.definition.strategy
    if not strategy:
        text = "A real study uses EI."
        # The figures are those stored with the trial. The model may not be fitted yet, and keys would wait for it.
        if trial and trial.why and len(state.outcomes) == 1:
            mean, low, high, _ = words.estimate(trial.why.mean, trial.why.low, trial.why.high)
            text += f" At the next sample μ = {mean}, in a band from {low} to {high}."
        return text
    text = (
        f"You are using {controls.ACQUISITION_LABELS[strategy.acquisition]}, with κ = {strategy.kappa:g} and "
        f"ξ = {strategy.xi:g}, scored on a grid of {strategy.grid ** len(state.space):,} inputs."
    )
    if trial:
        setting = as_columns(state.space, [trial.params])
        predicted = scene.outcome_model(0).predict(setting)
        scores = scene.proposing_model.acquisition(setting)
        mean, sd, score = (words.number(float(values[0])) for values in (predicted.mean, predicted.sd, scores))
        text += f" At the next sample μ = {mean} and σ = {sd}, which scores {score}."
    return text


def _front_section(scene: Scene) -> str:
    """The part of the page that explains the Pareto front and the hypervolume, for a study with several objectives."""
    state = scene.state
    volume = " Progress shows it, and states the point."
    if scene.lesson and state.front:
        hypervolume = words.number(hypervolume_history(state).volumes[-1])
        volume = (
            f" Here the reference point is {sentences.reference_point(state)}, and the hypervolume is {hypervolume}."
        )
    return _fill_template(
        "front.md",
        count=words.count(len(state.done), "result"),
        front=f"{len(state.front):,}",
        volume=volume,
        model=_describe_model(scene),
        choice=_describe_next_on_front(scene),
    )


def _describe_next_on_front(scene: Scene) -> str:
    """The sentences on both posteriors and the score at a lesson's next sample. Empty in a real study."""
    state, trial = scene.state, scene.next_trial
    if not (scene.lesson and trial):
        return ""
    setting = as_columns(state.space, [trial.params])
    posteriors = []
    for metric in state.outcomes:
        predicted = scene.model.of(metric).predict(setting)
        posteriors.append(f"{metric} has μ = {words.number(predicted.mean[0])} and σ = {words.number(predicted.sd[0])}")
    return (
        f"At the next sample, {words.assignments(state.space, trial.params)}, {', and '.join(posteriors)}. That "
        f"scores {words.number(scene.proposing_model.acquisition(setting)[0])}, the most of any input "
        "on the grid. In Front, the shade by the next point is what it would add if both means came true."
    )


def _describe_model(scene: Scene) -> str:
    """The sentences on the kernel and its hyperparameters, which a lesson sets and a real study fits."""
    if not (strategy := scene.state.definition.strategy):
        return "Here the kernel, a length scale for each parameter and the noise are all fitted to the results."
    kernel = controls.KERNEL_LABELS[strategy.kernel]
    return (
        f"Here the kernel is {kernel}, with ℓ = {words.number(strategy.length_scale)} "
        f"and s² = {strategy.variance:g}, and the noise is n = {words.number(strategy.noise)}. A short ℓ lets "
        "the curve turn quickly; a long one makes the model sure of itself far from any sample."
    )


def _fill_template(file_name: str, **texts: str) -> str:
    """The text of one of the help page's files, with each {name} in it replaced."""
    return (files(__name__) / file_name).read_text("utf-8").format(**texts)
