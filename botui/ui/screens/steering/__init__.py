"""The actions by which a study's screen changes its study. Each module's screen extends that of the one before.

- reasons.py says why an action cannot act. It is a pure function, and no screen.
- run.py starts, pauses and leaves a run, and asks before a command is first run.
- trials.py tries, adds, stops, filters and takes back trials.
- editing.py changes the ranges, goals, limits and budget.
- ending.py has what follows the end of a run: copying the answer, running more, and confirming.

No action reads the store on the UI thread, since a runner may hold its lock for seconds. An action goes by the frame on
show, and submits its change to the worker.
"""
