import random
import re

import pytest

from orgmem.views.diff import Diff, Mark, as_edited

ADDRESS = "0x52908400098527886E0F7030069857D2E4169EE7"


def marked(diff, mark):
    return [p.text for line in diff.lines if line.mark is mark for p in line.pieces if p.changed]


@pytest.mark.parametrize("joint", [" ", "\n"])
def test_one_changed_word_in_ten_kilobytes_is_shown_with_little_else(joint):
    words = [f"word{n}" for n in range(1_200)]
    old = joint.join(words)
    diff = Diff(old, old.replace("word700", "never"))

    assert (marked(diff, Mark.REMOVED), marked(diff, Mark.ADDED)) == (["word700"], ["never"])
    shown = "\n".join(line.text for line in diff.lines)
    assert "word699" in shown
    assert "word701" in shown
    assert len(shown) < 400
    assert diff.is_abridged


def test_an_inserted_word_is_placed_on_both_sides():
    old = "a " * 2_000 + "do send funds " + "b " * 2_000
    removed, added = Diff(old, old.replace("do send", "do not send")).lines

    assert "do send funds" in removed.text
    assert "do not send funds" in added.text


def test_one_character_of_an_address_is_marked_and_the_address_stays_whole():
    other = ADDRESS[:20] + "1" + ADDRESS[21:]
    diff = Diff("x " * 500 + ADDRESS + " y" * 500, "x " * 500 + other + " y" * 500)

    assert (marked(diff, Mark.REMOVED), marked(diff, Mark.ADDED)) == ([ADDRESS[20]], ["1"])
    assert ADDRESS in diff.lines[0].text
    assert other in diff.lines[1].text


@pytest.mark.parametrize(
    ("old", "new", "sign"),
    [
        ("a b", "a b ", "·"),
        ("a b", "a\tb", "→"),
        ("a", "a\n", "↵"),
        ("a b", "a\nb", "↵"),
        ("a\nb", "a\r\nb", "␍"),
        ("ab", "ab\u200b", "<U+200B>"),
    ],
)
def test_a_change_that_cannot_be_seen_is_spelled_out(old, new, sign):
    diff = Diff(old, new)

    assert sign in marked(diff, Mark.ADDED)
    assert diff.remark


def test_any_two_values_can_be_read_back_and_no_change_is_abridged():
    rng = random.Random(1)
    for _ in range(300):
        old, new = (
            "".join(rng.choices(["a", "b ", "\n", ADDRESS, "x " * 100, "語"], k=rng.randint(1, 15)))
            for _ in range(2)
        )
        diff = Diff(old, new)
        for value, other in ((old, Mark.ADDED), (new, Mark.REMOVED)):
            text = "\n".join(line.text for line in diff.all_lines if line.mark is not other)
            assert text.replace("↵", "").replace("·", " ") == value
        abridged, whole = (
            [piece for line in lines for piece in line.pieces if piece.changed]
            for lines in (diff.lines, diff.all_lines)
        )
        assert abridged == whole
        assert bool(whole) == (old != new)


@pytest.mark.parametrize("original", ["  a\nb\n", "a\r\nb\r\n", "\n\ta\r\nb\nc", "a\rb"])
@pytest.mark.parametrize("trims", [False, True])
def test_a_form_changes_only_what_was_edited(original, trims):
    typed = re.sub(r"\r\n|\r|\n", "\r\n", original.strip() if trims else original)

    assert as_edited(original, typed, trims=trims) == original
    assert as_edited(original, typed.replace("a", "z"), trims=trims) == original.replace("a", "z")


def test_new_lines_end_as_the_others_do():
    assert as_edited("a\r\nb", "a\nnew\nb\nlast") == "a\r\nnew\r\nb\r\nlast"
    assert as_edited("a", "a\r\nb") == "a\nb"
    assert as_edited("", "a\r\nb") == "a\nb"


def test_a_space_that_replaces_something_visible_is_not_spelled_out():
    for old in ("Alice, Bob, Carol", "Alice, Bob,and Carol", "Alice, Bob and Dave, Carol"):
        *_, added = Diff(old, "Alice, Bob and Carol").all_lines
        assert added.text == "Alice, Bob and Carol"


@pytest.mark.parametrize("units", [".,;!", ["a\n", "b\n"], "\na"])
def test_values_too_finely_cut_to_compare_are_still_shown_whole(units):
    rng = random.Random(1)
    old, new = (f"start {''.join(rng.choices(units, k=10_000))[:10_000]} end" for _ in range(2))

    lines = Diff(old, new).all_lines

    for value, other in ((old, Mark.ADDED), (new, Mark.REMOVED)):
        text = "\n".join(line.text for line in lines if line.mark is not other)
        assert text.replace("↵", "") == value


def test_a_rewritten_text_is_not_marked_word_by_word_but_one_that_grew_is():
    old, other = (" ".join(f"the {word}{n}" for n in range(280)) for word in ("fee", "cap"))

    assert marked(Diff(old, other), Mark.ADDED) == [other]
    assert marked(Diff(old, f"{old} {other * 3}"), Mark.REMOVED) == []
