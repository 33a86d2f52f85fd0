from hypothesis import given
from hypothesis import strategies as st

from orgmem.domain.entries import MAX_VALUE_BYTES
from orgmem.slack.editor import edited_value, value_editor
from tests.standins import blockkit

runs = st.tuples(
    st.sampled_from([" ", "\n", "\r\n", "\t", "a", "b c\n", "🎉", "&", "語"]), st.integers(1, 3_500)
)
values = (
    st.lists(runs, min_size=1, max_size=8)
    .map(lambda pairs: "".join(unit * count for unit, count in pairs))
    .map(lambda text: text.encode()[:MAX_VALUE_BYTES].decode(errors="ignore"))
    .filter(str.strip)
)
LONG = "".join(f"  line {number}\n" for number in range(900))


def submitted(blocks, edit=lambda name, text: text):
    """The view as it comes back from a Slack that trims inputs and changes their line endings."""
    boxes = {b["block_id"]: b["element"].get("initial_value", "") for b in blocks if "element" in b}
    return {
        "state": {
            "values": {
                name: {name: {"value": edit(name, text).strip().replace("\r\n", "\n") or None}}
                for name, text in boxes.items()
            }
        }
    }


@given(values)
def test_an_untouched_value_comes_back_byte_for_byte(value):
    blocks = value_editor(value)

    blockkit.check_blocks(blocks, "modal")
    assert blocks[0]["element"]["initial_value"]
    assert edited_value(submitted(blocks), value) == value


def test_an_edit_in_one_box_changes_nothing_else():
    view = submitted(value_editor(LONG), lambda _, text: text.replace("line 400", "LINE 400"))

    assert edited_value(view, LONG) == LONG.replace("line 400", "LINE 400")


def test_an_edit_in_the_first_or_last_box_keeps_the_whitespace_around_a_long_value():
    view = submitted(value_editor(LONG), lambda _, text: text.replace("line", "row"))

    assert edited_value(view, LONG) == LONG.replace("line", "row")


def test_emptying_the_later_boxes_leaves_what_was_typed_in_the_first_boxs_spacing():
    view = submitted(value_editor(LONG), lambda name, _: "short" if name == "value" else "")

    assert edited_value(view, LONG) == "  short\n"
