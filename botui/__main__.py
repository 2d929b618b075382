"""`python -m botui`, which does the same as the `botui` program."""

from botui.cli import main

main()
