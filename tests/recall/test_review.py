from datetime import timedelta

from orgmem.domain.entries import Kind, Relation
from orgmem.recall.review import review
from tests.recall.builders import OTHER_WALLET, TODAY, WALLET, entry, link, view

YESTERDAY = TODAY - timedelta(1)


def findings(*entries):
    return [(found.kind, *found.keys) for found in review(view(*entries), TODAY).findings]


def test_a_tidy_memory_has_no_findings_and_still_says_what_was_not_checked():
    overview = review(view(entry("treasury_wallet", WALLET), entry("chain", "Base")), TODAY)
    assert (overview.findings, overview.prune_candidates) == ((), ())
    assert overview.capacity == "2 of 50 entries"
    assert "saved never means verified" in overview.not_checked[0]


def test_an_entry_is_stale_past_its_review_date_or_after_half_a_year_without_one():
    assert findings(
        entry("due", "1", review_on=YESTERDAY),
        entry("due_today", "2", review_on=TODAY),
        entry("forgotten", "3", days_old=181),
        entry("vouched_for", "4", days_old=400, review_on=TODAY + timedelta(30)),
    ) == [("stale", "forgotten"), ("stale", "due")]


def test_a_pair_is_reported_once_with_the_older_entry_first():
    assert findings(
        entry("treasury_wallet", WALLET),
        entry("vault", WALLET, days_old=3),
        entry("tresury_wallet", OTHER_WALLET, days_old=2),
    ) == [
        ("duplicate", "vault", "treasury_wallet"),
        ("conflicting", "tresury_wallet", "treasury_wallet"),
    ]


def test_links_show_what_is_superseded_and_what_is_orphaned():
    assert findings(
        entry("v1", "a"),
        entry("v2", "b", links=(link("v1", Relation.SUPERSEDES), link("v0", Relation.SUPERSEDES))),
        entry("notes", "c", links=(link("deleted"),)),
    ) == [("superseded", "v1", "v2"), ("orphaned", "notes")]


def test_pruning_starts_with_the_safest_and_spares_what_people_marked_as_important():
    overview = review(
        view(
            entry("forgotten", "a", days_old=300),
            entry("copy", WALLET),
            entry("original", WALLET, days_old=300, protected=True),
            entry("replaced", "b", review_on=YESTERDAY),
            entry("replacement", "c", links=(link("replaced", Relation.SUPERSEDES),)),
            entry("brief", "d", days_old=300, pinned=True),
            entry("rule", "e", days_old=300, kind=Kind.RULE),
        ),
        TODAY,
    )
    assert overview.prune_candidates == ("replaced", "copy", "forgotten")


def test_every_copy_but_one_is_reported_however_many_there_are():
    assert len(findings(*(entry(f"wallet_{n}", WALLET) for n in range(100)))) == 99


def test_a_nearly_full_memory_suggests_its_plainest_entries():
    kept = [entry("vendor", WALLET, days_old=9), entry("query", "select 1 " * 30, days_old=9)]
    overview = review(view(*kept, *(entry(f"item_{n}", str(n)) for n in range(38))), TODAY)
    assert [key[:4] for key in overview.prune_candidates] == ["item"] * 5
