"""The chapters of the guided course, each of which is a lesson with a few sentences and one thing to do.

chapter.py says what a chapter consists of. The chapters are in modelling.py, searching.py and closing.py, figures.py
has the charts that they share, and prose.py lays out their text. To add a chapter, write a `Chapter` beside the others,
and enter it in `CHAPTERS`.
"""

from botui.ui.views.course import closing, modelling, searching

CHAPTERS = (
    modelling.PROBLEM,
    modelling.PRIOR,
    modelling.POSTERIOR,
    modelling.LENGTH,
    searching.IMPROVEMENT,
    searching.LOOP,
    searching.EXPLORING,
    searching.NOISY,
    closing.WHY_BOTHER,
    closing.YOUR_OWN,
)
