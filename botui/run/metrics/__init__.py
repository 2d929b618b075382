"""Reading metrics from a command's output: `lines`, the `values` in them, their `forms`, and the `rule` that picks."""
