"""From bytes to text: Unicode, code pages, and files that are no text."""

import locale

import pytest

from botui.core.errors import BotuiError
from botui.tables.io.files import read_text
from tests.tables.samples import cells_of

RUSSIAN = ("вода", "ТГФ")
WORDS = {
    "cp1250": "řepkový olej",
    "cp1251": "этанол",
    "cp1253": "αιθανόλη",
    "cp1254": "buğday",
    "cp874": "น้ำมัน",
    "cp932": "エタノール",
    "cp936": "乙醇",
    "cp949": "에탄올",
}


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    """A function that sets the machine's own encoding, which starts as UTF-8."""

    def use(encoding):
        monkeypatch.setattr(locale, "getencoding", lambda: encoding)

    use("UTF-8")
    return use


def csv_with(word):
    return f"solvent;yield\n{word};1,5\n" + "the water and the oil;2\n" * 50


@pytest.mark.parametrize("page", WORDS)
def test_a_code_page_is_read_if_it_is_named_or_the_machines_own(grid, machine, page):
    data = csv_with(WORDS[page]).encode(page)
    named = grid(data, encoding=page.upper())
    machine(page)
    for found in named, grid(data):
        assert (cells_of(found)[1], found.remarks) == ([WORDS[page], "1,5"], [])
        assert csv_with(WORDS[page]).encode(found.dialect.encoding) == data


@pytest.mark.parametrize("page", WORDS)
def test_another_machines_code_page_is_never_garbled_in_silence(grid, page):
    try:
        said = grid(csv_with(WORDS[page]).encode(page)).remarks[0]
    except BotuiError as error:
        said = str(error)
    assert "--encoding" in said


def test_another_alphabet_is_refused(grid):
    with pytest.raises(BotuiError, match=r"'ÒÃÔ'.*--encoding, such as cp1251"):
        grid(csv_with("ТГФ").encode("cp1251"))


@pytest.mark.parametrize("word", ["Éther", "päällyste", "solução", "þýðing", "µÅ² ±5 °C"])
def test_western_text_opens_and_is_remarked_on_only_where_it_is_a_guess(grid, machine, word):
    guessed = grid(data := csv_with(word).encode("cp1252"))
    assert cells_of(guessed)[1][0] == word and word.split()[0] in guessed.remarks[0]
    assert grid(data, encoding="windows-1252").remarks == []
    machine("cp1252")
    assert (grid(data).rows, grid(data).remarks) == (guessed.rows, [])


@pytest.mark.parametrize("form", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_comes_before_any_code_page(grid, machine, form):
    machine("cp1251")
    for encoding in None, "cp1250", form:
        assert cells_of(grid(csv_with("Et₂O").encode(form), encoding=encoding))[1][0] == "Et₂O"


def test_utf16_without_a_mark_can_be_named(grid):
    assert cells_of(grid(csv_with("THF").encode("utf-16-le"), encoding="utf-16-le"))[1][0] == "THF"


@pytest.mark.parametrize("name", ["cp9999", "hex", "rot13", "undefined", "a\0"])
def test_an_unknown_encoding_is_refused(grid, name):
    with pytest.raises(BotuiError, match="There is no encoding"):
        grid(csv_with("THF"), encoding=name)


@pytest.mark.parametrize("name", ["utf-8", "ascii", "shift-jis", "idna"])
def test_a_wrong_encoding_is_refused(grid, name):
    with pytest.raises(BotuiError, match=f"is not text in {name};"):
        grid(csv_with("café").encode("cp1252"), encoding=name)


def test_read_text_decodes_unicode_and_refuses_binary(tmp_path):
    (path := tmp_path / "t.toml").write_bytes("unit = '°C'".encode("utf-16"))
    assert read_text(str(path)) == "unit = '°C'"
    path.write_bytes(b"\x81\0" * 9)
    with pytest.raises(BotuiError, match="is not text; save it as UTF-8"):
        read_text(str(path))


def test_descriptors_are_read_in_the_tables_code_page(understand, tmp_path):
    (described := tmp_path / "d.csv").write_bytes("name,0,1\n{},80,100\n{},7,66\n".format(*RUSSIAN).encode("cp1251"))
    content = "s,yield\n{},1\n{},2\n".format(*RUSSIAN).encode("cp1251")
    space = understand(content, encoding="cp1251", describe=[f"s={described}"]).store.state.space
    assert space["s"].options == RUSSIAN and space["s"].descriptors is not None
