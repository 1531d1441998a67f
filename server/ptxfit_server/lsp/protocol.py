"""pygls's protocol, without its document store and with a reply to every request.

Every use of a member that pygls keeps private is in this file. `pyproject.toml` pins its minor
version for that reason.
"""

import json
from typing import Any, NamedTuple

from lsprotocol import types
from pygls.protocol import LanguageServerProtocol
from pygls.protocol.json_rpc import MsgId, RPCMessage, RPCRequest

_OUR_OWN = (
    types.TEXT_DOCUMENT_DID_OPEN,
    types.TEXT_DOCUMENT_DID_CHANGE,
    types.TEXT_DOCUMENT_DID_CLOSE,
    types.WINDOW_WORK_DONE_PROGRESS_CANCEL,
)
_SLICE = 100


class Prepared(NamedTuple):
    """A result that is JSON already, and so is quick to send."""

    body: bytes


class Protocol(LanguageServerProtocol):
    has_new_request = False

    def prepared(self, result: object) -> Prepared:
        """Convert a result for sending. A long one takes a while, so call this on a thread."""
        return Prepared(self._as_json(self._converter.unstructure(result)).encode())

    def state_options(self, method: str, options: object) -> None:
        """Set the options of a feature, which may depend on what the client has said."""
        self.fm.feature_options[method] = options

    def get_ready_for(self, *methods: str) -> None:
        """Compile the readers of these messages, which otherwise adds to the first one's time."""
        for method in methods:
            self._converter.get_structure_hook(self.get_message_type(method))

    def _as_json(self, value: object) -> str:
        """Encode a long list in slices, since no other thread runs during a call of `dumps`."""
        if isinstance(value, dict):
            members = (f"{json.dumps(key)}:{self._as_json(each)}" for key, each in value.items())
            return f"{{{','.join(members)}}}"
        if isinstance(value, list) and len(value) > _SLICE:
            slices = (value[at : at + _SLICE] for at in range(0, len(value), _SLICE))
            return f"[{','.join(self._as_json(each)[1:-1] for each in slices)}]"
        return json.dumps(value, separators=(",", ":"), default=self._serialize_message)

    def _register_builtin_features(self) -> None:
        super()._register_builtin_features()  # type: ignore[no-untyped-call]
        for method in _OUR_OWN:
            del self.fm.builtin_features[method]

    def _send_response(
        self, msg_id: MsgId, result: Any = None, error: types.ResponseError | None = None
    ) -> None:
        if isinstance(result, Prepared) and self.writer is not None:
            request_id = json.dumps(msg_id).encode()
            body = b'{"jsonrpc":"2.0","id":%s,"result":%s}' % (request_id, result.body)
            self.writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        else:
            super()._send_response(msg_id, result, error)

    def structure_message(self, data: dict[str, Any]) -> Any:
        try:
            return super().structure_message(data)
        except Exception:
            # pygls alone would leave the client waiting for ever.
            if "id" in data and "method" in data:
                error = types.ResponseError(types.ErrorCodes.InvalidParams, "Invalid params")
                self._send_response(data["id"], error=error)
            raise

    def handle_message(self, message: RPCMessage) -> None:
        # `isinstance` with a protocol class takes as long as decoding the message.
        self.has_new_request = hasattr(message, "id") and hasattr(message, "method")
        # pygls would keep one for each notification whose handler waits.
        for key in [key for key, each in self._request_futures.items() if each.done()]:
            del self._request_futures[key]
        if self._shutdown and isinstance(message, RPCRequest):
            error = types.ResponseError(types.ErrorCodes.InvalidRequest, "The server has shut down")
            self._send_response(message.id, error=error)
        else:
            super().handle_message(message)
