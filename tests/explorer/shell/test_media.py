from pathlib import PurePosixPath

import pytest
from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.runtime.media_file_storage import MediaFileStorageError
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage

from explorer.shell.media import GRACE_SECONDS, hold_downloads


def test_a_download_outlasts_the_reruns_of_a_class_and_is_then_let_go():
    manager, now = MediaFileManager(MemoryMediaFileStorage("/media")), [0]
    hold_downloads(manager, clock=lambda: now[0])
    button = manager.add_deferred(lambda: b"a,b", "text/csv", "1.2", "table.csv")

    def click():
        return PurePosixPath(manager.execute_deferred(button)).stem

    def reruns(seconds):
        now[0] += seconds
        for _ in range(5):
            manager.remove_orphaned_files()

    file = click()
    reruns(0)
    reruns(GRACE_SECONDS - 1)
    assert manager.read_file(file).content == b"a,b"

    manager.clear_session_refs()  # the button's own page begins to rerun
    reruns(0)
    assert click() == file
    reruns(2)
    assert manager.read_file(file).content == b"a,b"

    reruns(GRACE_SECONDS)
    assert manager.read_file(file) is None
    with pytest.raises(MediaFileStorageError, match="not found"):
        click()
