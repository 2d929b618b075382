"""The views. Each is a function from a scene and a sight to some panels and a sentence, and runs off the UI thread."""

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
