"""pygls's protocol, without its document store and with a reply to every request."""

from typing import Any

from lsprotocol import types
from pygls.protocol import LanguageServerProtocol
from pygls.protocol.json_rpc import RPCMessage, RPCRequest

_OUR_OWN = (
    types.TEXT_DOCUMENT_DID_OPEN,
    types.TEXT_DOCUMENT_DID_CHANGE,
    types.TEXT_DOCUMENT_DID_CLOSE,
    types.WINDOW_WORK_DONE_PROGRESS_CANCEL,
)


class Protocol(LanguageServerProtocol):
    has_new_request = False

    def _register_builtin_features(self) -> None:
        super()._register_builtin_features()  # type: ignore[no-untyped-call]
        for method in _OUR_OWN:
            del self.fm.builtin_features[method]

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
