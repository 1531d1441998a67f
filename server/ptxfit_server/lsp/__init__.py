"""Speaks LSP: the transport, the client's capabilities, and conversions to LSP's types."""
