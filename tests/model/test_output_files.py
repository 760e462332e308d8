import pytest

from stochadc.model.output_files import replacing, write_files


def test_an_interrupt_leaves_the_earlier_output_and_no_scratch(tmp_path):
    path = tmp_path / "codes.csv"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("codes.csv", "earlier")]


def test_one_unwritable_file_leaves_the_others_as_they_were(tmp_path):
    (tmp_path / "a").write_text("earlier")
    (tmp_path / "b").mkdir()
    with pytest.raises(IsADirectoryError):
        write_files(tmp_path, {"a": "later", "b": "later"})
    assert (tmp_path / "a").read_text() == "earlier"


def test_a_link_keeps_pointing_at_the_new_text(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "target")
    write_files(tmp_path, {"link": "later"})
    assert (tmp_path / "target").read_text() == "later"
