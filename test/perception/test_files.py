import pytest

from mono_depth_ros.files import replacing


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "new" / "notes.txt"
    with replacing(path) as file:
        file.write(b"whole")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"ha")
        raise KeyboardInterrupt
    assert path.read_text() == "whole"
