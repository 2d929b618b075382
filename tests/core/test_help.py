"""What `help()` shows for the package, and for the public classes that the core defines."""

import doctest
import inspect
import pydoc
import re

import pytest

import botui
from botui import BotuiError, Choice, Exhausted, Integer, Real, Trial

STRUCTS = [Real, Integer, Choice, Trial]
CLASSES = [*STRUCTS, BotuiError, Exhausted]


def help_text(subject):
    return pydoc.render_doc(subject, renderer=pydoc.plaintext)


@pytest.mark.parametrize("subject", [botui, *CLASSES], ids=lambda subject: subject.__name__)
def test_the_example_runs(subject):
    example = doctest.DocTestParser().get_doctest(subject.__doc__, {}, subject.__name__, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


@pytest.mark.parametrize("cls", CLASSES)
def test_every_argument_is_explained(cls):
    explained = re.findall(r"^    (\w+): ", inspect.getdoc(cls), re.MULTILINE)
    assert sorted(explained) == sorted(inspect.signature(cls).parameters)


@pytest.mark.parametrize(
    ("cls", "signature"),
    [
        (Real, "Real(low, high, log=False, step=None, when=None)"),
        (Integer, "Integer(low, high, log=False, step=1, when=None)"),
        (Choice, "Choice(options, spellings=(), when=None, descriptors=None)"),
        (Trial, "Trial(id, params, state='pending', "),
    ],
)
def test_help_shows_the_signature(cls, signature):
    assert signature in help_text(cls)


@pytest.mark.parametrize("cls", STRUCTS)
def test_help_lists_the_fields_and_no_other_member(cls):
    members = help_text(cls).partition("builtins.object")[2]
    listed = re.findall(r"^ \|  (\w+)(?:$|\(| =)", members, re.MULTILINE)
    assert sorted(listed) == sorted(inspect.signature(cls).parameters)


def test_the_package_describes_every_public_name():
    public_names = [name for name in dir(botui) if not name.startswith("_")]
    assert set(public_names) == {*botui.__all__, "OptunaSampler"}
    assert [name for name in public_names if not re.search(rf"\b{name}\b", botui.__doc__)] == []
