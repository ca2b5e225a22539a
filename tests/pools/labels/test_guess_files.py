import numpy as np
import pytest

from labeler.errors import InputError
from labeler.pools.labels.guesses import read_each
from labeler.pools.pool import Column
from tests.pools.files import known_items

ROWS = [["a1", "win cash"], ["b2", "see you"], ["c3", "call now"]]
KNOWN = known_items(["a1", "b2", "c3"], [Column("id", "id"), Column("text", "text")], ROWS)


@pytest.fixture
def read(tmp_path):
    def reading(content):
        (tmp_path / "llm.csv").write_text(content)
        return read_each([tmp_path / "llm.csv"], KNOWN, ["ham", "spam"])

    return reading


@pytest.mark.parametrize(
    "content",
    [
        "label\nspam\nham\nspam\n",
        "spam\nham\nspam\n",
        "id,guess\nc3,SPAM.\na1,Spam\nb2,ham\n",
        "text,label\nsee you,ham\ncall now,spam\nwin cash,spam\n",
        "id,label,source,text,confidence\na1,spam,inferred,win cash,\nb2,ham,answered,see you,\n"
        "c3,spam,inferred,call now,\n",
    ],
)
def test_rows_go_by_id_by_their_cells_or_in_order(read, content):
    (source,) = read(content).sources
    assert (source.name, source.labels.tolist()) == ("llm", [1, 0, 1])
    assert np.isnan(source.confidence).all()


@pytest.mark.parametrize(
    "content",
    [
        "label,confidence\nspam,95\nham,60\nspam,71\n",
        'id;label;Score\nc3;spam;"0,7"\na1;spam;"0,9"\nb2;ham;"0,6"\n',
        "spam,0.9\nham,0.6\nspam,0.7\n",
    ],
)
def test_confidences_follow_their_items(read, content):
    (source,) = read(content).sources
    assert source.labels.tolist() == [1, 0, 1]
    assert source.sureness == pytest.approx([2 / 3, -2 / 3, 0], abs=1e-6)


def test_each_column_is_a_source_and_stray_replies_are_left_out_with_a_note(read):
    sources, notes = read("id,small,large\na1,spam,\nb2,ham,ham\nc3,I cannot say,spam\n")
    assert {one.name: one.labels.tolist() for one in sources} == {
        "small": [1, 0, -1],
        "large": [-1, 0, 1],
    }
    assert notes == ["Left out 1 suggestion in llm.csv naming no class: 'I cannot say'."]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("label\nspam\nham\n", "2 rows for 3 items"),
        ("id,label\na1,spam\nz9,ham\n", "no item with the id 'z9'"),
        ("id,label\na1,spam\na1,ham\n", "two different suggestions"),
        ("id,label\na1,1\nb2,0\n", "holds '1', '0' for the classes"),
        ("id,label,confidence\na1,spam,high\n", "'high' is no number"),
        ("id,remark\na1,fine\n", "no column 'label'"),
    ],
)
def test_a_file_that_cannot_be_right_is_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)
