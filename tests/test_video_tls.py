import shutil
import ssl
import subprocess

import pytest
from media import cli, needs
from servers import self_signed, serving

from handflow import HandflowError
from handflow.video.sources import read_frames


@pytest.fixture
def site(swipe_clip, tmp_path):
    needs("ffmpeg")
    shutil.copy(swipe_clip, tmp_path / "clip.mp4")
    subprocess.run(["ffmpeg", "-v", "error", "-i", "clip.mp4", "-c", "copy", "clip.m3u8"], cwd=tmp_path, check=True)
    return tmp_path


each_kind = pytest.mark.parametrize("name", ["clip.mp4", "clip.m3u8"])


@each_kind
def test_a_certificate_has_to_be_trusted(site, commands, monkeypatch, name):
    self_signed(site, "/CN=localhost")
    with serving(site, tls=True) as server:
        url = f"{server.url}/{name}".replace("//", "//me:hunter2@")
        with pytest.raises(HandflowError, match="certificate is not trusted"):
            commands.classify(url)
        monkeypatch.setenv("SSL_CERT_FILE", str(site / "cert"))
        with pytest.raises(HandflowError, match="mismatch"):
            commands.classify(url.replace("localhost", "127.0.0.1"))
        assert not server.requests
        assert commands.classify(url).label == "swipe_left"


@each_kind
def test_a_python_without_roots_of_its_own_uses_certifi_s(site, commands, monkeypatch, name):
    self_signed(site, "/CN=localhost")
    monkeypatch.setenv("SSL_CERT_FILE", str(site / "absent"))
    assert ssl.get_default_verify_paths().cafile is None
    monkeypatch.setattr("certifi.where", lambda: str(site / "cert"))
    monkeypatch.setattr("handflow.video.tls.sys", type("Linux", (), {"platform": "linux"}))
    with serving(site, tls=True) as server:
        assert commands.classify(f"{server.url}/{name}").label == "swipe_left"


@each_kind
def test_the_advice_for_a_certificate_that_names_no_host_works(site, monkeypatch, name):
    pin = self_signed(site, "/O=Cameras")
    with serving(site, tls=True) as server, serving(site) as proxy:
        url = f"{server.url}/{name}"
        assert f"add #sha256={pin} to the URL" in cli("classify", url).stderr
        assert not server.requests
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert cli("classify", f"{url}#sha256={pin.upper()}").stdout.startswith("swipe_left")
        assert {headers["Host"] for headers in server.requests} == {server.url.removeprefix("https://")}
        assert not proxy.requests


def test_a_pin_holds_for_every_connection(site):
    def answer_and_change_certificate(request):
        self_signed(site, "/O=Cameras")
        request.server.context.load_cert_chain(site / "cert", site / "key")
        super(type(request), request).do_GET()

    pin = self_signed(site, "/O=Cameras")
    with serving(site, answer_and_change_certificate, tls=True) as server:
        for fault in ("cannot be opened", "is not the pinned one"):
            with pytest.raises(HandflowError, match=fault):
                next(read_frames(f"{server.url}/clip.m3u8#sha256={pin}"))
        assert len(server.requests) == 1


@pytest.mark.parametrize("url", ["https://127.0.0.1/a#sha256=12", f"http://127.0.0.1/a#sha256={'0' * 64}"])
def test_a_pin_that_cannot_be_checked_is_refused(url):
    with pytest.raises(HandflowError, match="takes 64 hexadecimal digits"):
        next(read_frames(url))
