"""The stored names of warm starts."""

from botui.core.fits import Auxiliary, FitKey
from botui.journal.fits import decode_fits, encode_fits

STORED = {"loss": (1.0,), "": (2.0,), " cost": (3.0,), "loss within reach": (4.0,), " within reach": (5.0,)}
TYPED = {
    FitKey("loss"): (1.0,),
    FitKey(Auxiliary.FAILURE): (2.0,),
    FitKey(Auxiliary.COST): (3.0,),
    FitKey("loss", narrowed=True): (4.0,),
    FitKey(Auxiliary.FAILURE, narrowed=True): (5.0,),
}


def test_warm_starts_keep_their_stored_names_and_order():
    assert list(encode_fits(TYPED).items()) == list(STORED.items())


def test_stored_warm_starts_are_read_back():
    assert decode_fits(STORED, ["loss"]) == TYPED


def test_a_metric_that_is_no_longer_an_outcome_is_ignored():
    assert decode_fits({"old": (1.0,), "new": (2.0,)}, ["new"]) == {FitKey("new"): (2.0,)}
