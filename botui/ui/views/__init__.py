"""The views. Each turns a scene and a view state into some panels and a sentence, off the UI thread."""

from botui.ui.views import heat, judge, model, progress, trials

VIEWS = {
    "Model": model.model,
    "Map": heat.heat_map,
    "Progress": progress.progress,
    "Importance": judge.importance,
    "Fit": judge.fit,
    "Trials": trials.trials,
    "Race": progress.race,
}
