import enum
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import pytest
from media import needs

from handflow import HandflowError
from handflow.actions import keys
from handflow.actions.keyboards.names import KEYSYMS
from handflow.actions.keys import KeyPress

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, keys would reach the real desktop")

_LISTENER = """
import tkinter
window = tkinter.Tk()
window.bind("<Key>", lambda key: key.keysym.endswith("_L") or print(key.keysym, bool(key.state & 4), flush=True))
window.geometry(f"{window.winfo_screenwidth()}x{window.winfo_screenheight()}+0+0")  # Under the pointer, too.
window.wait_visibility()
while not window.focus_get():
    window.focus_force()
    window.update()
print("ready", flush=True)
window.after(60_000, window.destroy)
window.mainloop()
"""
_DRY_THEN_REAL = """
import os
from handflow.actions.keys import KeyPress
before = dict(os.environ)
KeyPress("Ctrl+Right", dry_run=True)
assert os.environ == before
KeyPress("Ctrl+Right", dry_run=False)(None)
"""


@pytest.fixture(autouse=True)
def _no_desktop(monkeypatch, tmp_path):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE", "DBUS_SESSION_BUS_ADDRESS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    yield
    keys._keyboard.cache_clear()


@pytest.fixture
def x_server(monkeypatch):
    needs("Xvfb")
    with subprocess.Popen(["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE, text=True) as xvfb:
        monkeypatch.setenv("DISPLAY", f":{xvfb.stdout.readline().strip()}")
        yield
        xvfb.terminate()


@pytest.fixture
def window(x_server):
    """What a focused window hears: a line for each key but the modifiers, and whether Ctrl was down."""
    with subprocess.Popen([sys.executable, "-c", _LISTENER], stdout=subprocess.PIPE, text=True) as listener:
        assert listener.stdout.readline() == "ready\n"
        yield listener.stdout
        listener.terminate()


def apart(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


@pytest.fixture
def press(tmp_path, swipe_clip):
    def run(keys, *options):
        (tmp_path / "actions.toml").write_text(f'[swipe_left]\nkey = "{keys}"')
        return apart("-m", "handflow", "watch", swipe_clip, "--actions", tmp_path / "actions.toml", *options)

    return run


def test_keys_reach_the_window_that_has_the_focus(window, press):
    assert "unknown key rihgt" in press("ctrl+rihgt").stderr
    pressed = press("Ctrl+Right")
    assert (pressed.returncode, pressed.stderr) == (0, "swipe_left: doing: key Ctrl+Right\n")
    assert window.readline() == "Right True\n"


def test_a_dry_run_does_not_disable_later_keys(window):
    assert apart("-c", _DRY_THEN_REAL).stderr == ""
    assert window.readline() == "Right True\n"


def test_without_a_display_keys_are_checked_and_not_pressed(press):
    assert "need an X display" in press("a").stderr
    assert "would do: key page_down" in press("page_down", "--dry-run").stderr
    assert "unknown key rihgt" in press("rihgt", "--dry-run").stderr
    assert "need an X display" in apart("-c", _DRY_THEN_REAL).stderr


def type_keys(*combinations):
    for combination in combinations:
        KeyPress(combination, dry_run=False)(None)


def test_characters_arrive_with_shift_and_from_outside_the_layout(window):
    heard = {"k": "k False", "K": "K False", "Ctrl+K": "k True", "ctrl++": "plus True", "é": "eacute False"}
    heard |= {"f20": "F20 False", "media_next": "XF86AudioNext False", "page_down": "Next False"}
    for combination, expected in heard.items():
        type_keys(combination)
        assert window.readline() == f"{expected}\n"


def test_a_shortcut_reaches_the_desktop_that_has_grabbed_it(x_server):
    from Xlib import X, display

    desktop = display.Display()
    grabs = {"cmd+d": X.Mod4Mask, "ctrl+alt+t": X.ControlMask | X.Mod1Mask}
    for combination, modifiers in grabs.items():
        keycode = desktop.keysym_to_keycode(ord(combination[-1]))
        desktop.screen().root.grab_key(keycode, modifiers, False, X.GrabModeAsync, X.GrabModeAsync)
        desktop.sync()
        type_keys(combination)
        desktop.sync()
        events = [desktop.next_event() for _ in range(desktop.pending_events())]
        assert [(each.detail, each.state) for each in events if each.type == X.KeyPress] == [(keycode, modifiers)]
    assert not any(desktop.query_keymap())


def test_the_keysyms_are_x_s_own():
    from Xlib import XK

    XK.load_keysym_group("xf86")
    XK.load_keysym_group("xkb")
    others = {"enter": "Return", "esc": "Escape", "print_screen": "Print", "alt_gr": "ISO_Level3_Shift"}
    others |= {"media_play_pause": "XF86_AudioPlay", "media_previous": "XF86_AudioPrev", "media_eject": "XF86_Eject"}
    others |= {"media_volume_up": "XF86_AudioRaiseVolume", "media_volume_down": "XF86_AudioLowerVolume"}
    others |= {"media_volume_mute": "XF86_AudioMute"}
    known = {name[3:].lower(): keysym for name, keysym in vars(XK).items() if name.startswith("XK_")}
    for name, keysym in KEYSYMS.items():
        in_x = others.get(name, name).lower().replace("cmd", "super").replace("ctrl", "control")
        in_x = in_x.replace("media_", "xf86_audio")
        assert keysym == known.get(in_x, known.get(f"{in_x}_l")), name


@pytest.fixture
def session_bus(monkeypatch, tmp_path):
    """With no services to start, so that no real portal is reached."""
    needs("dbus-daemon")
    (tmp_path / "bus.conf").write_text(
        f"<busconfig><listen>unix:tmpdir={tmp_path}</listen><policy context='default'>"
        "<allow own='*'/><allow send_destination='*'/><allow receive_sender='*'/></policy></busconfig>"
    )
    command = ["dbus-daemon", "--config-file", tmp_path / "bus.conf", "--print-address"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as daemon:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", daemon.stdout.readline().strip())
        monkeypatch.setenv("WAYLAND_DISPLAY", "wayland-0")
        yield
        daemon.terminate()


@contextmanager
def portal(response=0, devices=1):
    """Answers as org.freedesktop.portal.RemoteDesktop is specified to, and gives the calls that it has had."""
    from jeepney import DBusAddress, HeaderFields, MessageType, message_bus, new_method_return, new_signal
    from jeepney.io.blocking import open_dbus_connection

    calls, over = [], threading.Event()
    answers = {
        "CreateSession": (0, {"session_handle": ("s", "/session")}),
        "SelectDevices": (0, {}),
        "Start": (response, {"devices": ("u", devices), "restore_token": ("s", "again")}),
    }

    def answer(call):
        method, sender = call.header.fields[HeaderFields.member], call.header.fields[HeaderFields.sender]
        calls.append((method, call.body))
        if method not in answers:
            return bus.send(new_method_return(call))
        token = call.body[-1]["handle_token"][1]
        path = f"/org/freedesktop/portal/desktop/request/{sender[1:].replace('.', '_')}/{token}"
        request = DBusAddress(path, interface="org.freedesktop.portal.Request")
        bus.send(new_signal(request, "Response", "ua{sv}", answers[method]))
        return bus.send(new_method_return(call, "o", (path,)))

    def serve():
        while not over.is_set():
            with suppress(TimeoutError):
                if (message := bus.receive(timeout=0.05)).header.message_type is MessageType.method_call:
                    answer(message)

    with open_dbus_connection() as bus:
        bus.send_and_get_reply(message_bus.RequestName("org.freedesktop.portal.Desktop"))
        server = threading.Thread(target=serve)
        server.start()
        try:
            yield calls
        finally:
            over.set()
            server.join()


def test_on_wayland_keys_go_through_the_portal_whose_permission_is_kept(session_bus):
    with portal() as calls:
        type_keys("ctrl+t")
        keys._keyboard.cache_clear()
        KeyPress("a", dry_run=False)
    pressed = [body[2:] for method, body in calls if method == "NotifyKeyboardKeysym"]
    assert pressed == [(0xFFE3, 1), (ord("t"), 1), (ord("t"), 0), (0xFFE3, 0)]
    tokens = [body[1].get("restore_token") for method, body in calls if method == "SelectDevices"]
    assert tokens == [None, ("s", "again")]


@pytest.mark.parametrize("answer", [{"response": 1}, {"devices": 0}])
def test_a_refusal_on_wayland_is_reported_at_the_start(session_bus, answer):
    with portal(**answer), pytest.raises(HandflowError, match="was not allowed"):
        KeyPress("a", dry_run=False)


def test_wayland_without_a_portal_is_explained_although_it_has_an_x_display(session_bus, x_server, monkeypatch):
    with pytest.raises(HandflowError, match="Wayland desktop: it has no RemoteDesktop portal"):
        KeyPress("a", dry_run=False)
    monkeypatch.delenv("DBUS_SESSION_BUS_ADDRESS")
    with pytest.raises(HandflowError, match="Wayland desktop: it has no RemoteDesktop portal"):
        KeyPress("a", dry_run=False)


def test_on_macos_a_missing_permission_or_key_is_reported_at_the_start(monkeypatch):
    key, pressed, trusted = enum.Enum("Key", "cmd"), [], False

    @contextmanager
    def hold(*held):
        pressed.append(held)
        yield

    pynput = SimpleNamespace(Key=key, Controller=lambda: SimpleNamespace(pressed=hold))
    monkeypatch.setitem(sys.modules, "pynput.keyboard", pynput)
    monkeypatch.setitem(sys.modules, "HIServices", SimpleNamespace(AXIsProcessTrusted=lambda: trusted))
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(HandflowError, match="Accessibility"):
        type_keys("cmd+d")
    trusted = True
    with pytest.raises(HandflowError, match="has no key insert"):
        KeyPress("insert", dry_run=False)
    type_keys("Cmd+D")
    assert pressed == [(key.cmd, "d")]
