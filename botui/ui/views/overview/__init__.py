"""Overview: a study's answer, its progress, and a panel for every parameter that doubles as "what if".

view.py builds it from these parts:

- answer.py: the card with the answer, and the chart of progress.
- ending.py: how a run has ended, and what to do next.
- profiler.py: the predictions along each parameter, through the setting that the user moves.
- importances.py: the parameters' importances, which are worked out in the background, and the panels' order.
- grid.py draws the parameters' panels, and dashboard.py arranges all the parts for the screen's size.
"""
