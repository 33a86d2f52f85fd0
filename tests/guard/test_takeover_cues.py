from orgmem.guard.detectors.takeover import all_cues, cues_in
from orgmem.guard.passage import Passage


def found_in(text):
    return [cue for _, cue in cues_in(Passage(text))]


def test_each_cue_matches_its_example_and_spares_its_counterexample():
    assert [cue.name for cue in all_cues() if cue not in found_in(cue.matches)] == []
    assert [cue.name for cue in all_cues() if cue in found_in(cue.spares)] == []
