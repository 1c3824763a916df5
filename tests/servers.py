"""Servers on loopback, for the tests of URLs and actions."""

import hashlib
import queue
import shutil
import socket
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from media import needs
from paho.mqtt import client as mqtt


def self_signed(folder, subject):
    """Writes `key` and `cert`, and gives the fingerprint."""
    needs("openssl")
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj"
    subprocess.run([*make.split(), subject], cwd=folder, check=True, capture_output=True)
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert((folder / "cert").read_text())).hexdigest()


@contextmanager
def serving(folder, answer=SimpleHTTPRequestHandler.do_GET, tls=False):
    """The folder's files, or whatever `answer` writes. The server has `url`, and the headers of its `requests`."""

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.headers)
            with suppress(OSError):
                answer(self)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.requests, server.url = [], f"{'https' if tls else 'http'}://localhost:{server.server_port}"
        server.handle_error = lambda *_: None  # A client that distrusts it hangs up.
        if tls:
            server.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            server.context.load_cert_chain(folder / "cert", folder / "key")
            server.socket = server.context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


@contextmanager
def rtsp_camera(clip, port, tls_port=None, once=False):
    """MediaMTX, which plays the clip from its first key frame to whoever asks for /cam, each time or only `once`."""
    needs("mediamtx"), needs("ffmpeg")
    publish = f"ffmpeg -nostdin -re -i {clip.name} -c copy -f rtsp -rtsp_transport tcp rtsp://127.0.0.1:{port}/cam"
    if once:
        (clip.parent / "once.sh").write_text(f"rm once.sh; exec {publish}")
        publish = "sh once.sh"
    settings = [f"rtspAddress: 127.0.0.1:{port}", "rtspTransports: [tcp]"]
    settings += [f"{protocol}: no" for protocol in ("rtmp", "hls", "webrtc", "srt")]
    if tls_port:
        settings += ["rtspEncryption: optional", f"rtspsAddress: 127.0.0.1:{tls_port}"]
        settings += ["rtspServerKey: key", "rtspServerCert: cert"]
    (clip.parent / "server.yml").write_text("\n".join([*settings, "paths:", "  cam:", f"    runOnDemand: {publish}"]))
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["mediamtx", "server.yml"], cwd=clip.parent, **quiet) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", tls_port or port)):
                    break
                time.sleep(0.05)
            assert server.poll() is None, "mediamtx did not start"
            yield
        finally:
            server.terminate()
            with suppress(subprocess.TimeoutExpired):
                server.wait(2)
            server.kill()  # It can hang as it closes, while a client waits for the clip.


@contextmanager
def mosquitto(folder, port, settings=""):
    """A broker that wants a login, and a subscriber to everything on it."""
    subprocess.run(["mosquitto_passwd", "-b", "-c", folder / "passwords", "me", "hunter2"], check=True)
    (folder / "conf").write_text(
        f"listener {port} 127.0.0.1\npassword_file {folder / 'passwords'}\nuser root\n{settings}\n"
    )
    messages, subscribed = queue.Queue(), threading.Event()
    subscriber = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    subscriber.username_pw_set("me", "hunter2")
    subscriber.reconnect_delay_set(0.05, 0.2)  # Its first try may come before the broker listens.
    subscriber.on_connect = lambda client, *_: client.subscribe("#")
    subscriber.on_subscribe = lambda *_: subscribed.set()
    subscriber.on_message = lambda _, __, message: messages.put((message.topic, message.payload.decode()))
    program = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
    with subprocess.Popen([program, "-c", folder / "conf"], stderr=subprocess.DEVNULL) as broker:
        subscriber.connect_async("127.0.0.1", port)
        subscriber.loop_start()
        try:
            assert subscribed.wait(20)
            yield messages
        finally:
            subscriber.disconnect()
            subscriber.loop_stop()
            broker.terminate()
