from botui.cli import main

main()
