"""The server's state: the open documents, the editor's settings, and the watcher of files."""
