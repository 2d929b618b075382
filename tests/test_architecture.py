"""The package stays easy to find one's way in. pyproject.toml has the contracts on imports."""

import ast
from collections import Counter
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "botui"
MODULES = sorted(PACKAGE.rglob("*.py"))


def test_no_folder_has_more_than_a_dozen_modules():
    counts = Counter(module.parent for module in MODULES if not module.name.startswith("__"))
    assert counts and {folder: count for folder, count in counts.items() if count > 12} == {}


def test_each_type_has_a_name_of_its_own():
    names = Counter(name for module in MODULES for name in type_names(module))
    assert names["Study"] == names["Params"] == 1
    assert [name for name, count in names.items() if count > 1] == []


def type_names(module):
    """The public classes and type aliases that a module defines."""
    for statement in ast.parse(module.read_text("utf-8")).body:
        match statement:
            case ast.ClassDef(name=name) | ast.AnnAssign(target=ast.Name(id=name)) | ast.Assign([ast.Name(id=name)]):
                if name[0].isupper() and not name.isupper():
                    yield name
