"""Frames: all that the screen shows at one moment, and the threads that build them. Nothing here imports Textual."""
