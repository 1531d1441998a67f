"""pygls's protocol, without its document store and with a reply to every request.

Every use of a member that pygls keeps private is in this file. `pyproject.toml` pins its minor
version for that reason.
"""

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


class Prepared(NamedTuple):
    """A result as plain lists and dictionaries, which is quick to send."""

    value: object


class Protocol(LanguageServerProtocol):
    has_new_request = False

    def prepared(self, result: object) -> Prepared:
        """Convert a result for sending. A long one takes a while, so call this on a thread."""
        return Prepared(self._converter.unstructure(result))

    def state_options(self, method: str, options: object) -> None:
        """Set the options of a feature, which may depend on what the client has said."""
        self.fm.feature_options[method] = options

    def _register_builtin_features(self) -> None:
        super()._register_builtin_features()  # type: ignore[no-untyped-call]
        for method in _OUR_OWN:
            del self.fm.builtin_features[method]

    def _send_response(
        self, msg_id: MsgId, result: Any = None, error: types.ResponseError | None = None
    ) -> None:
        if isinstance(result, Prepared):
            self._send_data({"jsonrpc": self.VERSION, "id": msg_id, "result": result.value})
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
