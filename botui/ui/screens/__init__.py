"""The Textual screens, with their keys, widgets, dialogs and forms.

Each screen's class extends the one that it is listed under:

- `keyed.KeyedScreen` makes the footer, the `palette` and the `help` page from its bindings, most of them in `keys`.
    - `home.HomeScreen` lists the folder's files and the lessons.
    - `new.NewScreen` is the form that starts a study.
    - `base.FrameScreen` shows the frames that its worker builds, in the `widgets` that draw rows of text.
        - `navigation.NavigableScreen` adds the actions that only change what is shown.
            - `lesson.LessonScreen` adds those that change a lesson, and `course.CourseScreen` extends it in turn.
            - `study.StudyScreen` adds those that change a study, through the classes of `steering`.

`dialogs` has the boxes that open over a screen, and `forms` those for a trial's setting and results. `fields` has the
fields of New, which are checked as they are typed.
"""
