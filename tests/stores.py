"""From the public `Study` to the `Store` behind it and back, for tests that look at both."""

from botui import Study


def store_of(study):
    """The store behind a study. A store is returned as it is."""
    return study._store if isinstance(study, Study) else study


def state_of(study):
    """The present state of a study or a store."""
    return store_of(study).state


def public(store):
    """A `Study` that works on this store."""
    study = Study.__new__(Study)
    study._store = store
    return study
