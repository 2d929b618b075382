"""The Textual screens, with their keys, widgets, dialogs and forms.

The classes form three layers. `base.FrameScreen` shows the frames that its worker builds. `NavigableScreen` adds
the actions that only change what is shown. `LessonScreen` and `StudyScreen` add the actions that change the study.
"""
