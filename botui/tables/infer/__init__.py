"""The rules by which botui infers what a table does not say. docs/reference/tables.md states them for users.

    extra_rows  which rows are no experiments, such as units and totals
    roles       which columns are set, measured or labels
    names       what a column's name suggests
    relations   which of the set columns are derived from others
    formulas    the search for a derived column's formula
    mixtures    which inputs add to a constant total
    ranges      each input's options, or its range and step

When a rule gets a new table wrong, make that case a question for the user, and don't add an exception to the rule.
"""
