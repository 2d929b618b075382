"""The views. Each turns a scene and a view state into some panels and a sentence, off the UI thread."""

from botui.ui.views import curves, front, heat, judge, model, progress, trials

VIEWS = {
    "Front": front.front,
    "Model": model.model,
    "Map": heat.heat_map,
    "Progress": progress.progress,
    "Importance": judge.importance,
    "Fit": judge.fit,
    "Trials": trials.trials,
    "Curves": curves.curves,
    "Race": progress.race,
}
