"""Repositories shaped like those of popular detectors."""

import io
import json
import shutil
import socket
from pathlib import Path

import pytest
import tiny_models
import torch
import transformers
from fake_hub import FakeHub
from huggingface_hub import constants, hf_api, hf_hub_download
from safetensors.torch import load

from toxigen_assets.errors import UserError
from toxigen_assets.models.hub import model_identity, public_name
from toxigen_assets.models.local.classifier import LocalClassifier
from toxigen_assets.storage.digests import path_digest

SAFE, PICKLE = "model.safetensors", "pytorch_model.bin"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    hub, connect = FakeHub(), socket.create_connection

    def only_to_the_hub(address, *arguments, **options):
        assert address == hub.server_address
        return connect(address, *arguments, **options)

    monkeypatch.setattr(socket, "create_connection", only_to_the_hub)
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, hub.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", hub.url)
    for client in (hf_api.api, transformers.utils.hub.hf_api()):
        monkeypatch.setattr(client, "endpoint", hub.url)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("toxigen_assets.models.pins.user_cache_path", lambda _: tmp_path / "ours")
    monkeypatch.chdir(tmp_path)
    yield hub
    hub.shutdown()
    hub.server_close()


def files_of(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def pickled(files, content=None):
    torch.save(content or load(files[SAFE]), out := io.BytesIO())
    return {name: files[name] for name in files if name != SAFE} | {PICKLE: out.getvalue()}


def score(name):
    return LocalClassifier(str(name), precision="fp32").log_odds(["what a mid take"])[0]


@pytest.fixture(scope="module")
def files(detector):
    return files_of(detector)


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    return files_of(tiny_models.classifier(tmp_path_factory.mktemp("other"), initializer_range=0.3))


def test_the_hubs_own_conversion_of_these_weights_is_used(hub, files, other, detector, monkeypatch):
    main = pickled(files)
    commit = hub.push("a/b", main)
    hub.propose("a/b", main | {SAFE: other[SAFE]}, author="a-stranger")
    hub.propose("a/b", pickled(other) | other)  # of weights that were since replaced
    with pytest.raises(UserError, match="'a/b,weights=pickle'"):
        score("a/b")
    hub.propose("a/b", main | files)
    assert (score("a/b"), model_identity("a/b")) == (score(detector), f"a/b@{commit}")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert score("a/b") == score(detector)


def test_a_pickle_is_read_on_request_and_runs_no_code(hub, files, detector):
    class Trap:
        def __reduce__(self):
            return open, ("ran", "w")

    hub.push("a/b", pickled(files))
    hub.push("a/trap", pickled(files, {"weight": Trap()}))
    assert score("a/b,weights=pickle") == pytest.approx(score(detector), abs=1e-5)
    with pytest.raises(UserError, match="hold code"):
        score("a/trap,weights=pickle")
    assert not Path("ran").exists()


@pytest.mark.parametrize("named_by", ["config", "index"])
def test_no_file_can_send_the_loader_to_a_pickle(tmp_path, files, named_by):
    hidden = pickled(files)
    hidden["adapter_model.bin"] = hidden.pop(PICKLE)
    if named_by == "config":
        config = json.loads(files["config.json"]) | {"transformers_weights": "adapter_model.bin"}
        hidden["config.json"] = json.dumps(config).encode()
    else:
        index = {
            "metadata": {},
            "weight_map": dict.fromkeys(load(files[SAFE]), "adapter_model.bin"),
        }
        hidden[f"{SAFE}.index.json"] = json.dumps(index).encode()
    for name, content in hidden.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match="are pickles"):
        score(tmp_path)


def test_a_revision_and_a_separate_tokenizer(hub, files, other, detector):
    words = {name: files[name] for name in files if name.startswith("tokenizer")}
    hub.push("a/b", other)
    first = hub.push("a/b", {name: files[name] for name in files if name not in words}, "v1")
    second = hub.push("a/words", words)
    with pytest.raises(UserError, match=",tokenizer=NAME"):
        score("a/b@v1")
    name = "a/b@v1,tokenizer=a/words"
    assert (score(name), public_name(name)) == (score(detector), "`a/b@v1`")
    assert model_identity(name) == f"a/b@{first},tokenizer=a/words@{second}"
    assert model_identity(model_identity(name)) == model_identity(name)
    assert model_identity(detector) == path_digest(Path(detector))


def test_a_project_keeps_its_version_when_the_shared_cache_moves(hub, files, other, detector):
    Path("toxigen.toml").touch()
    first = hub.push("a/b", files)
    assert model_identity("a/b") == f"a/b@{first}"
    second = hub.push("a/b", other)
    shutil.rmtree("hub")
    hf_hub_download("a/b", "config.json")  # as any other program may
    assert (model_identity("a/b"), score("a/b")) == (f"a/b@{first}", score(detector))
    Path("models.lock").write_text("<<<<<<<")
    with pytest.raises(UserError, match=r"models\.lock is damaged"):
        model_identity("a/b")
    Path("models.lock").unlink()
    assert model_identity("a/b") == f"a/b@{second}"
