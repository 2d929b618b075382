"""The screen of the guided course. Its chapters are in views/course/.

`screen` has the keys and the layout, and `page` the rows of text around the charts.
"""

from functools import partial

from botui.ui.screens.course.screen import CourseProgress, CourseScreen

# Every visit shares one record of progress, so the course is as it was left for as long as botui runs.
course_screen = partial(CourseScreen, CourseProgress())
