import pytest

from twofold.ingest.options import Columns
from twofold.ingest.readers import read_pages
from twofold.text.decoding import decode


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Zmień hasło w ustawieniach, a następnie zaloguj się."),
        ("cp1250", "Přihlášení se nezdařilo, zkuste to později."),
        ("cp1250", "Jelszó visszaállítása előtt"),
        ("cp1251", "Счёт придёт на почту"),
        ("gbk", "发票会发送到您的邮箱"),
        ("cp1252", "Café"),
        ("cp1252", "Größe ändern"),
        ("cp1252", "It’s 5 € – “cheap”"),
        ("cp1252", "¿Olvidó su contraseña?"),
        ("cp1252", "El campo «año» no es válido"),
        ("cp1252", "Price: £5"),
        *((encoding, "Счёт") for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32")),
    ],
)
def test_an_encoding_is_detected(encoding, text):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("encoding", "declared", "stray"),
    [("utf-8", "utf-8", b"\xa0"), ("utf-8", None, b"\xa0"), ("cp1251", "cp1251", b"\x98")],
)
def test_a_stray_byte_spoils_only_itself(encoding, declared, stray):
    assert decode("Счёт ".encode(encoding) + stray, declared) == "Счёт \ufffd"


@pytest.mark.parametrize("declared", ["utf-8", "ascii", "base64", "no such thing"])
def test_a_declaration_that_does_not_fit_is_passed_over(declared):
    assert decode("Größe ändern".encode("cp1252"), declared) == "Größe ändern"


@pytest.mark.parametrize("suffix", [".md", ".mdx", ".txt", ".html", ".rst"])
def test_the_charset_of_a_server_is_honoured(suffix):
    assert read_pages("f", "œ".encode("iso-8859-15"), suffix, Columns(), "iso-8859-15").pages[0].text.strip() == "œ"
