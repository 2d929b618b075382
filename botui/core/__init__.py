"""The plain values that every other package shares. Nothing here fits a model or writes a file.

A study is a list of `events`, and `state` folds them into what is known at one moment: the `definition`, which joins a
`space` to some `goals`, and the `trials`. `pareto` compares trials on several objectives, `strategy` holds a lesson's
fixed model, `files` recognises botui's own files, and `words` formats values for people to read.
"""
