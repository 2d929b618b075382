"""Plain values, the events that hold them, and the fold from events to state."""
