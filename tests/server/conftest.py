import pytest

from support.editor import Editor


@pytest.fixture
async def start_editor():
    """Starts the real server over stdio, as VS Code would unless told otherwise."""
    editors = []

    async def start(**options):
        editors.append(editor := Editor())
        await editor.start(**options)
        return editor

    yield start
    for editor in editors:
        if not editor.client.stopped:
            await editor.stop()


@pytest.fixture
async def editor(start_editor):
    return await start_editor()
