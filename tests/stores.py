"""From the public `Study` to the `Store` behind it and back, for tests that look at both."""

from botui import Study


def store_of(study):
    """The store of a study. A store is returned as it is."""
    return study._store if isinstance(study, Study) else study


def public(store):
    """A `Study` on a store."""
    study = Study.__new__(Study)
    study._store = store
    return study
