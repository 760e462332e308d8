import numpy as np
import pytest
from capture_support import lines, written

from stochadc.model.errors import InputError
from stochadc.model.formats import delimited, open_table
from stochadc.model.formats.names import choose


def column(path, name=None):
    table = open_table(path)
    place = choose(path, table.names, name, table.places("data"), "`column`")
    return np.concatenate([block.numbers(place) for block in table.blocks([place])]).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "run,vos\n1,0.5\n2,-1.25\n3,2\n",
        "\ufeffrun,vos\r\n1,0.5\r\n2,-1.25\r\n3,2",
        "run,vos\r1,0.5\r2,-1.25\r3,2\r",
        "run;vos\n1;0,5\n2;-1,25\n3;2\n;\n;\n",
        "sep=;\nRun;Vos\n1;0,5\n2;-1,25\n3;2\n",
        "run\tvos\n1\t0.5\n\n2\t-1.25\n   \n3\t2\n",
        '"run","vos"\n"1","0,5"\n"2","-1,25"\n"3","2"\n',
        "Lot 7, wafer 3\n\nrun, vos, \n1, 0.5, \n2, -1.25, \n3, 2, \n",
        "Samples,3\nDate,2024-01-05\n\nrun,vos\n,V\n1,500m\n2,-1.25\n3,2\n",
        ",Results\nrun,vos\n1,0.5\n2,-1.25\n3,2\n",
        ",vos\n0,0.5\n1,-1.25\n2,2\n",
        "# run vos\n1   0.5\n  2 -1.25\n# halfway\n3 2\n",
        "vos\n0,5\n-1,25\n2\n",
        '"vos"\n"0.5"\n"-1.25"\n"2"\n',
        "adc\n0.5\n-1.25\n2\n",
        "```csv\nvos\n0.5\n-1.25\n2\n```\n",
        "0.5\n-1.25\n2\n",
        "A title\n0,0.5\n1,-1.25\n2,2\n",
    ],
)
def test_the_same_table_however_it_is_saved(tmp_path, text):
    assert column(written(tmp_path, text)) == [0.5, -1.25, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("run,vos\n", "no rows of values"),
        ("run,vos\n1,n/a\n2,3\n3,4\n", "line 2, column 'vos': 'n/a' is not a finite number"),
        ("run,vos\n1,2\n\n2,\n3,4\n", "line 4, column 'vos': the empty cell"),
        ("vos\nabout 1\n2\n3\n", "line 2: 'about 1'"),
        ("vos\n#VALUE!\n2\n3\n", "line 2: '#VALUE!'"),
        ("vos\n1\nnan\n3\n", "line 3: 'nan'"),
        ("run,vos\n1,2\n2,3\n3,4\n4", "line 5: the row is cut off"),
        ("run,vos\n1,200\n2,300\n3,4,5\n4,400\n", "line 4: the row is too long"),
        ("run,vos\n1,2\n2,3,5\n3,4\n4,4\n", "line 3: the row is too long"),
        ("run,vos\n1,0,5\n2,3,5\n3,4,25\n", "line 2: the row is too long"),
        ('run,vos\n1,"2,048"\n2,"1,100"\n', "line 2.*thousands"),
        ("run;vos\n1;2.048\n2;960\n3;1.100\n4;1.200\n5;3.000\n", "line 2.*thousands"),
        ("run,left,right\n1,2,3\n2,3,4\n", "several columns fit; name one with `column`: 'left', 'right'"),
        ("run,vos\n1,2\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_refusals_name_their_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        column(written(tmp_path, text))


@pytest.mark.parametrize("name", ["top/adc/Out[11:0]", "out", "OUT[11:0]", "2"])
def test_a_column_may_be_named_briefly_or_numbered(tmp_path, name):
    assert column(written(tmp_path, "other,top/adc/Out[11:0]\n1,7\n2,9\n"), name) == [7, 9]


def test_an_unknown_column_lists_those_there_are(tmp_path):
    with pytest.raises(InputError, match="no column is named 'up'; there are 'left', 'right'"):
        column(written(tmp_path, "left,right\n1,2\n"), "up")


def test_line_numbers_and_progress_carry_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 64)
    rows = [f"{row},{row * 3}" if row % 50 else "" for row in range(1, 400)]
    blocks = list(open_table(written(tmp_path, lines(rows, "run,value"))).blocks([1]))
    shares = [block.share for block in blocks]
    assert len(blocks) > 10
    assert all((block.numbers(1) == 3 * (np.array(block.positions) - 1)).all() for block in blocks)
    assert sum(map(len, blocks)) == 392
    assert shares == sorted(shares) and shares[-1] == 1


def test_an_endless_line_is_refused(tmp_path):
    with pytest.raises(InputError, match="a line is longer than the limit"):
        open_table(written(tmp_path, "code\n" + "1" * (6 << 20)))


def test_a_record_saved_as_one_long_row_is_refused(tmp_path):
    with pytest.raises(InputError, match="over 16384 columns; give each sample a row"):
        open_table(written(tmp_path, "1," * 500_000))


def test_many_empty_lines_above_the_table(tmp_path):
    assert column(written(tmp_path, "\n" * 999 + "code\n4\n5\n")) == [4, 5]
