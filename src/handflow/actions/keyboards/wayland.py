"""Keys on Wayland, through the desktop's RemoteDesktop portal, which asks the user's leave."""

import logging
import secrets
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from jeepney import DBusAddress, DBusErrorResponse, MatchRule, message_bus, new_method_call
from jeepney.io.blocking import Proxy, open_dbus_connection
from jeepney.wrappers import unwrap_msg
from platformdirs import user_state_path

from handflow.actions.keyboards.names import keysym_of
from handflow.errors import HandflowError
from handflow.files import read_text, replacing

CALL_SECONDS, ASKING_SECONDS = 10, 120
_PORTAL = DBusAddress(
    "/org/freedesktop/portal/desktop", "org.freedesktop.portal.Desktop", "org.freedesktop.portal.RemoteDesktop"
)
_KEYBOARD, _UNTIL_REVOKED = 1, 2
_REFUSED = "keys cannot be pressed on this Wayland desktop: remote control of the keyboard was not allowed"
_log = logging.getLogger(__name__)


class WaylandKeyboard:
    def __init__(self) -> None:
        try:
            self._bus = open_dbus_connection("SESSION")
            self._session = self._start_session()
        except TimeoutError as error:
            raise HandflowError(f"{_REFUSED} in time") from error
        # jeepney raises the last two when it finds no bus that it can use.
        except (DBusErrorResponse, OSError, KeyError, RuntimeError) as error:
            raise HandflowError(
                "keys cannot be pressed on this Wayland desktop: it has no RemoteDesktop portal, as GNOME and KDE do; "
                "run a program such as wtype or ydotool instead"
            ) from error

    def check(self, keys: Sequence[str]) -> None:
        """The portal does not tell which keys the layout has."""

    def press(self, keys: Sequence[str]) -> None:
        with ExitStack() as held:
            for keysym in map(keysym_of, keys):
                self._call("NotifyKeyboardKeysym", "oa{sv}iu", self._session, {}, keysym, 1)
                held.callback(self._call, "NotifyKeyboardKeysym", "oa{sv}iu", self._session, {}, keysym, 0)

    def _start_session(self) -> str:
        session: str = self._request("CreateSession", "", session_handle_token=("s", _token()))["session_handle"]
        # With the token of the last session, the desktop does not ask again.
        kept = user_state_path("handflow") / "wayland-permission"
        earlier = {"restore_token": ("s", read_text(kept))} if kept.exists() else {}
        self._request(
            "SelectDevices", "o", session, types=("u", _KEYBOARD), persist_mode=("u", _UNTIL_REVOKED), **earlier
        )
        if not earlier:
            _log.warning("to press keys, allow remote control when the desktop asks")
        granted = self._request("Start", "os", session, "")
        if not granted.get("devices", 0) & _KEYBOARD:
            raise HandflowError(_REFUSED)
        if "restore_token" in granted:
            with replacing(kept) as draft:
                draft.chmod(0o600)
                draft.write_text(granted["restore_token"])
        return session

    def _request(self, method: str, signature: str, *arguments: str, **options: tuple[str, object]) -> dict[str, Any]:
        """The answer is a signal, from a path that is known beforehand so that it cannot be missed."""
        token, sender = _token(), self._bus.unique_name.lstrip(":").replace(".", "_")
        answer = MatchRule(
            type="signal",
            interface="org.freedesktop.portal.Request",
            member="Response",
            path=f"{_PORTAL.object_path}/request/{sender}/{token}",
        )
        Proxy(message_bus, self._bus, timeout=CALL_SECONDS).AddMatch(answer)
        with self._bus.filter(answer) as answers:
            self._call(method, signature + "a{sv}", *arguments, options | {"handle_token": ("s", token)})
            refused, results = self._bus.recv_until_filtered(answers, timeout=ASKING_SECONDS).body
        if refused:
            raise HandflowError(_REFUSED)
        return {name: value for name, (_, value) in results.items()}

    def _call(self, method: str, signature: str, *arguments: object) -> None:
        message = new_method_call(_PORTAL, method, signature, arguments)
        unwrap_msg(self._bus.send_and_get_reply(message, timeout=CALL_SECONDS))


def _token() -> str:
    return f"handflow{secrets.token_hex(8)}"
