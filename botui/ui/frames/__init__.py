"""Frames: all that the screen shows at one moment, and the threads that build them. Nothing here imports Textual.

- `opening` makes the `Session` of a file, `frame` builds a session's frames, and `worker` does so on threads.
- `sidebar` draws the sections from `study_sidebar` or `lesson_sidebar`, and `bars` the lines around the panels.
- `controls` has the values of a lesson's sliders, and `lesson_remarks` says what a change to one has done.
- `home` draws the rows of Home, which has no session.
"""
