"""The Textual screens, with their keys, widgets, dialogs and forms.

Three classes build on each other. `base.FrameScreen` shows the frames that its worker builds. `NavigableScreen` adds
the actions that only change what is shown. `LessonScreen` and `StudyScreen` add the actions that change the study.
"""
