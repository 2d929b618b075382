"""Reading a trial's metrics from whatever its command prints.

A command needs no change to be tuned, so its output is searched for `name: value` and `name=value`. Suppose that the
objective is `loss`, and that the command prints:

    epoch 1 val loss: 0.52
    epoch 2 val loss: 0.35
    final val loss: 0.31

1. `lines` decodes each stream's bytes, which come in blocks of any size, as whole lines without escape codes.
2. `forms` finds the *matches* of a metric in a line, and gives each a *form*: the stream, the sign, and the words
   before the metric, without numbers. Here the forms are `stdout : epoch val` and `stdout : final val`.
3. `values` parses what follows the sign, as a number with a unit or as something that is no number.
4. `scanner` applies those three to the output as it streams past, and groups each metric's lines by form. That gives
   two groups here, with the values 0.52, 0.35 and the value 0.31.
5. `rule` chooses among a metric's groups. The first group counts epochs, so it is a learning curve. The second is one
   line that adds only the summary word "final", so it is the result.
6. `output` drives all this for one trial. It passes on the curve's steps as they come, for early stopping, and ends
   with a `Told` event. That holds the results and their forms, and later trials are read by the same forms.

The rule is short on purpose, and never guesses. Had the last line been `baseline loss: 0.31`, it would choose nothing,
and the `Told` would hold a *transcript* of the candidate lines instead. Then the run stops:

7. `questions` turns the transcript into a question with one option for each candidate, and keeps the user's answer.
8. `reread` reads the finished trials again by that answer, from their transcripts or their `logs`, so that no work is
   lost. It does the same when the goals or `--result` change.

Before there is a study, `picks` lists the numbers in one run's output, for the user to choose the metric among them.

docs/reference/runs.md states the rule for users.
"""
