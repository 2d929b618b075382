"""The keys of the lesson's screen and the study's, in the order of the footer, which shows as many as fit.

A key may be bound several times. Textual runs the first of its actions that the screen's `check_action` allows, so
one key can mean different things in different views. A binding with a tooltip has a row on the help page, and one with
an id also has a button in the sidebar.
"""

from textual.binding import Binding, BindingType

# The keys that move far along a front or through the columns of Trials, each with its number of steps.
LONG_MOVES = {"shift+left": -10, "shift+right": 10, "home": -(10**9), "end": 10**9}

# The keys that change the view, and those that only some views have. They come early in the footer.
VIEW_KEYS = [
    Binding("v,tab", "next_view(1)", "View", key_display="v", tooltip="The next view; V goes back"),
    Binding("V,shift+tab", "next_view(-1)", show=False),
    Binding(
        "left", "along_front(-1)", "Walk", key_display="←→", tooltip="In Front: along the front; with shift, ten trials"
    ),
    Binding("right", "along_front(1)", show=False),
    Binding("left", "column(-1)", "Column", key_display="←→", tooltip="In Trials: to another column"),
    Binding("right", "column(1)", show=False),
    *(Binding(key, f"along_front({steps})", show=False) for key, steps in LONG_MOVES.items()),
    *(Binding(key, f"column({steps})", show=False) for key, steps in LONG_MOVES.items()),
    Binding("o", "next_outcome(1)", "Outcome", tooltip="The next outcome, if there are several; O goes back"),
    Binding("O", "next_outcome(-1)", show=False),
    Binding("x", "front_axis(0, 1)", "X axis", tooltip="In Front: the next outcome on the x axis; y does the other"),
    Binding("X", "front_axis(0, -1)", show=False),
    Binding("y", "front_axis(1, 1)", "Y axis"),
    Binding("Y", "front_axis(1, -1)", show=False),
    Binding("m", "toggle_estimates", "Estimates", tooltip="In Front: results that vary as measured, or as estimated"),
    Binding("x", "x_parameter(1)", "Parameter", tooltip="The next parameter on the x axis; X goes back"),
    Binding("X", "x_parameter(-1)", show=False),
    Binding("y", "y_parameter(1)", "Y axis", tooltip="The next parameter on the map's y axis"),
    Binding(
        "b", "toggle_anchor", "Next/best", tooltip="Hold the other parameters at the next point, or at the best trial"
    ),
    Binding("m", "next_layer", "Layer", tooltip="Map the mean, the uncertainty or the acquisition"),
    Binding(
        "z", "toggle_zoom", "Zoom", tooltip="In Curves: every value, or the part in which the better trials differ"
    ),
    Binding("s", "sort", "Sort", tooltip="Sort the trials by the next column; S reverses"),
    Binding("S", "reverse", show=False),
]

# The keys that end every screen's list.
GENERAL_KEYS = [
    Binding("left", "move_cursor(-1)", "Cursor", key_display="←→", tooltip="Read off μ, σ and the acquisition"),
    Binding("right", "move_cursor(1)", show=False),
    Binding("up", "up_or_down(1)", show=False, key_display="↑↓", tooltip="Select a trial, or scroll"),
    Binding("down", "up_or_down(-1)", show=False),
    Binding("pageup", "scroll_list(-15)", show=False),
    Binding("pagedown", "scroll_list(15)", show=False),
    Binding("comma", "earlier", "Earlier", key_display=",", tooltip="What the model believed a trial earlier"),
    Binding("full_stop", "later", "Later", key_display=".", tooltip="And a trial later"),
    Binding("escape", "to_present", show=False, key_display="esc", tooltip="Back to the present, without the cursor"),
    Binding("c", "app.next_theme", "Theme", tooltip="The next colour theme, which is remembered"),
    Binding("w", "save_picture", "Save", tooltip="Write the screen to an SVG file"),
    Binding("question_mark", "help", show=False, key_display="?", tooltip="This page"),
    Binding("q", "quit", show=False, tooltip="Quit"),
]

# The keys that pick one of a table's next experiments.
BATCH_KEYS = [
    Binding("1", "pick(0)", "Pick", key_display="1-9", tooltip="Slice through one of a table's next experiments"),
    *(Binding(str(number), f"pick({number - 1})", show=False) for number in range(2, 10)),
    Binding("left", "pick_neighbour(-1)", show=False),
    Binding("right", "pick_neighbour(1)", show=False),
]

PAUSE_KEY = Binding("p", "pause", "Pause", id="pause")

LESSON_KEYS: list[BindingType] = [
    Binding("space", "step(1)", "Step", id="step", tooltip="Sample where the acquisition is highest, and refit"),
    Binding("5", "step(5)", "Run 5", id="five", tooltip="Five such steps"),
    *VIEW_KEYS,
    Binding("p", "play", "Play", id="play", tooltip="Keep stepping, or pause"),
    PAUSE_KEY,
    Binding("u", "undo", "Undo", id="undo", tooltip="Take the last sample back"),
    Binding("r", "reset", "Reset", id="reset", tooltip="Back to the starting samples"),
    Binding("t", "toggle_truth", "True function", tooltip="Show or hide the function that the model cannot see"),
    Binding("f", "next_lesson(1)", "Function", tooltip="The next test function; F goes back"),
    Binding("F", "next_lesson(-1)", show=False),
    Binding("a", "next_acquisition", "Acquisition", tooltip="The next acquisition function"),
    Binding("[", "length_scale(-1)", "Shorter ℓ", tooltip="A shorter length scale"),
    Binding("]", "length_scale(1)", "Longer ℓ", tooltip="A longer one"),
    Binding("-", "explore(-1)", "Less κ or ξ", tooltip="Explore less: lower κ for UCB, or ξ for EI and PI"),
    Binding("+,=", "explore(1)", "More κ or ξ", key_display="+", tooltip="Explore more"),
    Binding("l", "fit_length_scale", "Fit ℓ", tooltip="Set ℓ by marginal likelihood"),
    Binding("k", "next_kernel(1)", "Kernel", tooltip="The RBF kernel, or a rougher Matérn one"),
    Binding("d", "toggle_draws", "Draws", tooltip="Show functions drawn from the posterior"),
    Binding("enter", "click_chart", show=False, tooltip="Sample at the cursor, as a click does"),
    *GENERAL_KEYS,
]

STUDY_KEYS: list[BindingType] = [
    Binding("space", "run(1)", "Step", id="step", tooltip="One more trial: run it, or propose it and take its result"),
    Binding("space", "ask(1)", "Step", id="ask"),
    Binding("5", "run(5)", "Run 5", id="five", tooltip="Five more trials"),
    Binding("5", "ask(5)", "Ask 5", id="ask-five"),
    *BATCH_KEYS,
    *VIEW_KEYS,
    Binding("p", "play", "Play", id="play", tooltip="Pause once the running trials end, or go on"),
    PAUSE_KEY,
    Binding("e", "edit", "Result", id="edit", tooltip="Enter, correct or ignore the selected trial's result"),
    Binding("enter", "edit", show=False),
    Binding("n", "add", "New", id="add", tooltip="Enter an experiment that was not proposed"),
    Binding("u", "undo", "Undo", id="undo", tooltip="Take the last trial back; asks first"),
    Binding("r", "reset", "Reset", id="reset", tooltip="Take every trial back; asks first"),
    *GENERAL_KEYS,
]
