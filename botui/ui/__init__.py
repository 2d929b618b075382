"""The screen. A study becomes a frame (views/, frame), a frame becomes rows of text (draw/), and widgets show them."""
