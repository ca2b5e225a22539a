import time
from email.utils import formatdate

import pytest
from requests.structures import CaseInsensitiveDict

from labeler.errors import InputError
from labeler.service import outbound
from labeler.service.outbound import (
    AllowedAddresses,
    Destination,
    NoReplyError,
    NotSentError,
    Reply,
)
from tests.language_model import KEY, stand_in
from tests.processes import free_port


def test_a_redirect_is_handed_back_and_never_followed(model_server):
    with stand_in() as elsewhere:
        for status in (301, 302, 307, 308):
            model_server.respond = lambda _, s=status: (s, {}, {"Location": elsewhere.url})
            assert Destination(model_server.url, KEY).post({}, 60).status == status
        assert elsewhere.bodies == []


def test_only_the_operator_s_key_is_sent(model_server, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login someone password else\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    model_server.respond = lambda _: (204, b"")
    for key in (KEY, ""):
        Destination(model_server.url, key).post({}, 60)
    assert [sent["Authorization"] for sent in model_server.headers] == [f"Bearer {KEY}", None]


def test_what_never_left_is_told_from_what_got_no_whole_reply(model_server, monkeypatch):
    with pytest.raises(NotSentError) as raised:
        Destination(f"http://127.0.0.1:{free_port()}/v1?key={KEY}", KEY).post({}, 60)
    assert KEY not in str(raised.value)
    monkeypatch.setattr(outbound, "MAX_REPLY_BYTES", 100)
    for respond, why in [
        (lambda _: None, "broke"),
        (lambda _: (200, b"half", {"Content-Length": 8}), "broke"),
        (lambda _: (200, b"x" * 101), "too long"),
    ]:
        model_server.respond = respond
        with pytest.raises(NoReplyError, match=why):
            Destination(model_server.url, KEY).post({}, 60)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "1.5"}, 1.5),
        ({"Retry-After": "7", "retry-after-ms": "250"}, 0.25),
        ({"Retry-After": "Sun, 06 Nov 1994 08:49:37 GMT"}, 0),
        *(({"Retry-After": odd}, None) for odd in ("soon", "-1", "nan", "inf", "")),
        ({}, None),
    ],
)
def test_retry_after_is_read(headers, seconds):
    assert Reply(429, CaseInsensitiveDict(headers), b"").retry_after == seconds


def test_retry_after_may_be_a_date(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_800_000_000)
    headers = {"retry-after": formatdate(1_800_000_090, usegmt=True)}
    assert Reply(429, headers, b"").retry_after == 90


def test_a_key_is_hidden_whole_or_in_part():
    destination = Destination("http://127.0.0.1", KEY)
    said = f"Bad key {KEY}, or '{KEY[:9]}***{KEY[-4:]}' for short"
    assert destination.without_key(said) == "Bad key [key], or [key] for short"
    assert KEY not in repr(destination)


@pytest.mark.parametrize(
    ("url", "key"),
    [
        *((url, "") for url in (KEY, "file:///tmp/x", "http://", f"http://127.0.0.1:{KEY}")),
        (f"http://me:{KEY}@127.0.0.1/v1", ""),
        ("http://127.0.0.1/v1", f"{KEY}\nHost: other"),
    ],
)
def test_a_bad_setting_is_refused_without_repeating_it(url, key, monkeypatch):
    monkeypatch.setenv("AN_URL", url)
    monkeypatch.setenv("A_KEY", key)
    with pytest.raises(InputError, match=r"AN_URL|A_KEY") as raised:
        Destination.from_settings("AN_URL", "A_KEY")
    assert KEY not in str(raised.value)


@pytest.fixture
def allowed(monkeypatch):
    """These tests compare addresses as values. They send nothing, and look up no name."""
    listed = "https://hooks.example.org/labeler/, http://127.0.0.1:9000 http://[::1]:9001/in"
    monkeypatch.setenv("URLS", listed)
    return AllowedAddresses.from_settings("URLS")


@pytest.mark.parametrize(
    "url",
    [
        "https://hooks.example.org/labeler",
        "HTTPS://Hooks.Example.org:443/labeler/a/b.json?key=a/../b",
        "https://hooks.example.org/labeler/caf%C3%A9/",
        "http://127.0.0.1:9000",
        "http://127.0.0.1:9000/any/path",
        "http://[::1]:9001/in/x",
    ],
)
def test_an_address_at_or_below_one_of_the_operator_s_is_allowed(allowed, url):
    assert allowed.destination(url).url == url


@pytest.mark.parametrize(
    "url",
    [
        "",
        "hooks.example.org/labeler",
        "ftp://hooks.example.org/labeler",
        "http://hooks.example.org/labeler",
        "http://hooks.example.org:443/labeler",
        "https://hooks.example.org:8443/labeler",
        "https://hooks.example.org/",
        "https://hooks.example.org/labeler-other",
        "https://hooks.example.org/?/labeler",
        "https://hooks.example.org.other.example/labeler",
        "https://more.hooks.example.org/labeler",
        "https://hooks.example.org@other.example/labeler",
        "https://name:password@hooks.example.org/labeler",
        "https://other.example\\@hooks.example.org/labeler",
        "https://other.example#@hooks.example.org/labeler",
        "https://hooKs.example.org/labeler".replace("K", "\N{KELVIN SIGN}"),
        *(
            f"https://hooks.example.org/labeler/{step}/admin"
            for step in ("..", "%2e%2E", ".%2e", "..;", "a%2f..%2f..", "%252e%252e", "a\\..", "%0a")
        ),
        "https://hooks.example.org/labeler/a b",
        "https://hooks.example.org/labeler\n",
        "https://hooks.example.org/labeler/" + "a" * 2000,
        "http://127.0.0.1",
        "http://127.0.0.1:90000",
        "http://127.0.0.1:9001",
        "http://127.0.0.2:9000",
        "http://localhost:9000",
        "http://[::1]:9001/",
    ],
)
def test_any_other_address_is_refused(allowed, url):
    with pytest.raises(InputError):
        allowed.destination(url)


@pytest.mark.parametrize(
    "listed", ["*", "example.org", "https://*.example.org", "https://example.org/?a", "http://[:]"]
)
def test_a_list_that_could_be_misread_is_refused(listed, monkeypatch):
    monkeypatch.setenv("URLS", listed)
    with pytest.raises(InputError, match="URLS must list"):
        AllowedAddresses.from_settings("URLS")


def test_without_a_list_nothing_is_allowed():
    with pytest.raises(InputError, match="allowed no address"):
        AllowedAddresses.from_settings("URLS").destination("http://127.0.0.1:9000")
