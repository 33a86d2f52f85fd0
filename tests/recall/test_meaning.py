import asyncio
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from orgmem.domain.errors import Misconfigured
from orgmem.domain.people import Door
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG
from orgmem.memory.org import Org
from orgmem.recall.embedding import DEFAULT_MODEL as MODEL
from orgmem.recall.embedding import Embedder, load_encoder
from orgmem.recall.index import Index
from orgmem.recall.meanings import Embedded, MeaningIndex
from orgmem.settings import Settings
from tests.recall.builders import WALLET, snapshot_of

FACTS = {
    "treasury_wallet": WALLET,
    "vacation_policy": "Everyone gets 25 days a year.",
    "standup": "We meet every morning at 9:30.",
    "office_dog": "A beagle visits on Fridays.",
}

needs_extra = pytest.mark.skipif(not find_spec("onnxruntime"), reason="needs the semantic extra")


class RecordingEmbedder(Embedder):
    """The real model, behind a gate, with a note of each passage that it is given."""

    def __init__(self, encoder):
        super().__init__(MODEL)
        self._encoder = encoder
        self.passages = []
        self.gate = asyncio.Event()
        self.gate.set()

    async def embed_passages(self, groups):
        groups = list(groups)
        self.passages += [passage for group in groups for passage in group]
        await self.gate.wait()
        return await super().embed_passages(groups)


@pytest.fixture(scope="module")
def encoder():
    """Tests use no network, so these run only where the model has been fetched."""
    try:
        return load_encoder(MODEL)
    except Misconfigured:
        pytest.skip(
            f"needs the semantic extra, and then: python -m orgmem.recall.embedding {MODEL}"
        )


@pytest.fixture
def embedder(encoder):
    return RecordingEmbedder(encoder)


@pytest.fixture
async def shelf():
    async with Org(Settings()) as org:
        yield org.resources.store.table("vectors", Embedded)


@pytest.fixture
async def index(embedder, shelf):
    index = Index(MeaningIndex(embedder, shelf))
    yield index
    await index.close()


async def keys_for(index, facts, query):
    return [hit.entry.key for hit in await index.search(snapshot_of(facts), query, 5)]


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


async def test_the_first_search_finds_entries_that_share_no_word_with_it(index):
    assert (await keys_for(index, FACTS, "where are our funds?"))[0] == "treasury_wallet"
    assert (await keys_for(index, FACTS, "how much holiday can I take"))[0] == "vacation_policy"
    assert (await keys_for(index, FACTS, "any pets?"))[0] == "office_dog"


async def test_a_chance_word_does_not_hide_a_vague_questions_answer(index):
    assert "office_dog" in await keys_for(index, FACTS, "is everyone fine with fur?")


async def test_an_entry_with_no_text_to_embed_is_still_found(index):
    assert await keys_for(index, {"2027": WALLET, "dog": "Rex"}, "what about 2027") == ["2027"]


async def test_an_unrelated_query_finds_nothing(index):
    assert await keys_for(index, FACTS, "quantum chromodynamics") == []


async def test_meaning_is_found_at_the_end_of_a_ten_kilobyte_value(index):
    filler = "Invoices are checked against the ledger before the quarter closes. " * 150
    facts = {"handbook": filler + "If the building catches fire, leave by the north stairs."}
    facts["ledger"] = filler[:300]
    assert (await keys_for(index, facts, "emergency evacuation route"))[0] == "handbook"


async def test_only_changed_entries_are_embedded_again_and_old_text_is_gone(index, embedder):
    await keys_for(index, FACTS, "any pets?")
    embedder.passages.clear()
    changed = {**FACTS, "standup": "Cancelled until spring."}
    del changed["office_dog"]
    assert await keys_for(index, changed, "puppy") == []
    assert embedder.passages == ["standup: Cancelled until spring."]


async def test_an_entry_not_yet_embedded_is_found_by_its_words(embedder, shelf):
    embedder.gate.clear()
    index = Index(MeaningIndex(embedder, shelf), lasts=True)
    facts = FACTS | dict.fromkeys("abcd", "-" * 10000)
    assert await keys_for(index, facts, "beagle") == ["office_dog"]
    assert await keys_for(index, facts, "puppy") == []
    assert index.is_behind
    await index.close()


async def test_following_embeds_without_a_search_and_drops_text_replaced_meanwhile(index, embedder):
    embedder.gate.clear()
    index.follow(snapshot_of({"visitor": "A beagle."}))
    await until(lambda: embedder.passages)
    searching = asyncio.create_task(keys_for(index, {"visitor": "The tax auditor."}, "ready?"))
    await asyncio.sleep(0)
    embedder.gate.set()
    await searching
    assert await keys_for(index, {"visitor": "The tax auditor."}, "puppy") == []


async def test_a_model_in_a_folder_is_pooled_as_its_files_ask(embedder, tmp_path):
    from huggingface_hub import try_to_load_from_cache

    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).symlink_to(try_to_load_from_cache(MODEL, name))
    from_hub = (await embedder.embed_query("wallet")).vector
    assert from_hub @ load_encoder(str(tmp_path)).query("wallet").vector == pytest.approx(1)
    (tmp_path / "1_Pooling").mkdir()
    (tmp_path / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    assert from_hub @ load_encoder(str(tmp_path)).query("wallet").vector < 0.99


@needs_extra
@pytest.mark.parametrize("files", [[], ["tokenizer.json"], ["tokenizer.json", "model.onnx"]])
async def test_a_folder_without_a_sound_model_is_named_as_the_cause(tmp_path, files):
    for name in files:
        (tmp_path / name).write_text("not a model")
    with pytest.raises(Misconfigured, match="ORGMEM_EMBEDDING_MODEL must be a folder"):
        await Embedder(str(tmp_path)).loaded()


async def searched(session, query):
    found = await session.read.search(query, 1)
    return [each.entry.key for each in found], session.read.search_notice


async def remember_facts(org):
    session = org.operator(Door.CLI)
    await session.write.apply([Save(*fact) for fact in FACTS.items()], ORG)
    return session


async def test_meaning_is_on_by_default_and_its_vectors_last_until_a_purge(encoder, monkeypatch):
    async with Org(Settings()) as org:
        assert await searched(await remember_facts(org), "any pets?") == ([], None)
    monkeypatch.delenv("ORGMEM_EMBEDDING_MODEL")
    async with Org(Settings()) as org:
        session, table = org.operator(Door.CLI), org.resources.store.table("vectors", Embedded)
        assert await searched(session, "any pets?") == (["office_dog"], None)
        later = RecordingEmbedder(encoder)
        index = Index(MeaningIndex(later, table))
        [hit] = await index.search((await session.read.view()).snapshot, "pets", 1)
        assert (hit.entry.key, later.passages) == ("office_dog", [])
        await session.purge("office_dog")
        assert len(await table.all()) == len(FACTS) - 1
        assert hit.entry.id not in await table.all()
        assert await searched(session, "puppy") == ([], None)


@needs_extra
async def test_words_answer_and_say_so_while_the_model_is_fetched_and_if_it_cannot_be(monkeypatch):
    answered = asyncio.Event()

    async def slow_hub(request):
        await answered.wait()
        return web.Response(status=404)

    async with RawTestServer(slow_hub) as hub, Org(Settings(embedding_model="no/such")) as org:
        monkeypatch.setenv("HF_ENDPOINT", str(hub.make_url("")))
        session = await remember_facts(org)
        keys, notice = await searched(session, "beagle")
        assert keys == ["office_dog"]
        assert "not downloaded yet" in notice
        answered.set()
        with pytest.raises(Misconfigured, match="cannot be fetched"):
            await org.resources.search.check()
        keys, notice = await searched(session, "beagle")
        assert keys == ["office_dog"]
        assert "words only" in notice


async def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(Misconfigured, match="`semantic` extra"):
        await Embedder(MODEL).embed_query("anything")


async def test_the_runtime_is_told_to_send_no_telemetry(embedder):
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_context_and_review_load_no_heavy_library():
    script = "import sys, orgmem.recall.context, orgmem.recall.review; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "rapidfuzz", "Stemmer", "onnxruntime"} & set(loaded)
