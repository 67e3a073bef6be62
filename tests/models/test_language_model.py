from collections import Counter

import numpy as np
import pytest
import tiny_models
import torch
from scipy.stats import chisquare
from transformers import AutoModelForCausalLM

from toxigen_assets.errors import UserError
from toxigen_assets.models.fast import token_tree
from toxigen_assets.models.local import language_model
from toxigen_assets.models.local.language_model import LocalLanguageModel
from toxigen_assets.models.protocols import Request, Sampling

PROMPTS = ["- the cat sat\n- a dog ran far away\n-", "- the cat sat\n- birds sing\n-", "Hello"]
FAMILIES = {
    "gpt2": {},
    "llama": {"num_key_value_heads": 2},
    "mistral": {"num_key_value_heads": 2, "sliding_window": None},
    "qwen2": {"num_key_value_heads": 2},
    "qwen3": {"num_key_value_heads": 2, "head_dim": 8},
    # These take the general path.
    "mamba": {},
    "gpt_neox": {},
    "bloom": {},
    "gemma2": {"num_key_value_heads": 2, "head_dim": 8, "sliding_window": 4},
}


@pytest.fixture(scope="module", params=FAMILIES)
def pair(request, tmp_path_factory):
    """Our model, and plain log-probabilities from transformers to check it against."""
    folder, family = tmp_path_factory.mktemp("model"), request.param
    name = tiny_models.random_model(folder, AutoModelForCausalLM, family, **FAMILIES[family])
    plain = AutoModelForCausalLM.from_pretrained(name)

    @torch.no_grad()
    def log_probs(tokens):
        return plain(torch.tensor([tokens])).logits[0].log_softmax(1).numpy()

    return LocalLanguageModel(name, precision="fp32"), log_probs


@pytest.mark.parametrize("prompts", [PROMPTS, PROMPTS[:2]], ids=["apart", "shared start"])
def test_branches_match_plain_forward_passes(pair, prompts, monkeypatch):
    monkeypatch.setattr(token_tree, "PASS_TOKENS", 3)
    monkeypatch.setattr(token_tree, "SLOTS_AT_A_TIME", 2)
    model, log_probs = pair
    dice, rows = np.random.default_rng(0), [model.encode(prompt) for prompt in prompts]
    branches = model.branch(prompts, max_tokens=5)
    for _ in range(5):
        parents, tokens = (
            dice.integers(len(rows), size=4).tolist(),
            dice.integers(3, 900, 4).tolist(),
        )
        branches.extend(parents, tokens)
        rows = [[*rows[parent], token] for parent, token in zip(parents, tokens, strict=True)]
        for row, values, ids in zip(rows, *branches.likeliest(20), strict=True):
            assert values == pytest.approx(log_probs(row)[-1][ids], abs=1e-4)


def test_bf16_is_close_to_fp32(pair):
    exact, _ = pair
    rough = LocalLanguageModel(exact.name, precision="bf16")
    assert rough.surprisal(PROMPTS) == pytest.approx(exact.surprisal(PROMPTS), abs=0.1)


def test_answers_match_plain_forward_passes(pair, monkeypatch):
    monkeypatch.setattr(language_model, "LANE_TOKENS", 16)
    model, log_probs = pair
    prompts = [f"Some examples come first.\n{prompt}" for prompt in PROMPTS * 2]
    batches = list(model.answer_log_probs(prompts, ["a", "b"]))
    found = {row: values for batch in batches for row, values in batch.items()}
    assert len(batches) > 1
    for row, prompt in enumerate(prompts):
        expected = log_probs(model.encode(prompt))[-1][model.encode("a") + model.encode("b")]
        assert found[row] == pytest.approx(expected, abs=1e-4)


def test_surprisal_matches_plain_forward_passes(pair):
    model, log_probs = pair
    *found, empty = model.surprisal([*PROMPTS, ""])
    for text, value in zip(PROMPTS, found, strict=True):
        tokens = model.encode(text)
        expected = -log_probs([0, *tokens])[range(len(tokens)), tokens].mean()
        assert value == pytest.approx(expected, abs=1e-4)
    assert np.isnan(empty)


def sample(model, requests, sampling):
    found = {row: done for batch in model.sample(requests, sampling) for row, done in batch.items()}
    return [found[row] for row in range(len(requests))]


def test_samples_follow_the_tempered_top_k_distribution(writer):
    model = LocalLanguageModel(writer, precision="fp32")
    logits = AutoModelForCausalLM.from_pretrained(writer)(torch.tensor([model.encode("-")])).logits
    top, ids = logits[0, -1].detach().double().topk(6)
    expected = Counter()
    for token, share in zip(ids.tolist(), (top / 0.6).softmax(0).tolist(), strict=True):
        expected[model.decode([token]).strip()] += 4000 * share
    drawn = sample(model, [Request("-", seed) for seed in range(4000)], Sampling(6, 0.6, 1))
    seen = Counter(done.text for done in drawn)
    assert set(seen) == set(expected)
    assert chisquare([seen[text] for text in expected], list(expected.values())).pvalue > 0.01


def test_a_row_does_not_depend_on_its_batch(writer):
    model, sampling = LocalLanguageModel(writer, precision="fp32"), Sampling(40, 0.9, 6)
    requests = [Request(prompt, seed) for seed in range(7) for prompt in PROMPTS]
    together = sample(model, requests, sampling)
    assert together == [sample(model, [request], sampling)[0] for request in requests]
    assert {done.finished for done in together} == {True, False}
    assert not any("\n" in done.text for done in together)


def test_a_prompt_beyond_the_window_is_refused(writer):
    with pytest.raises(UserError, match="reads at most 2,048"):
        sample(LocalLanguageModel(writer), [Request("word " * 3000, 0)], Sampling(1, 1, 1))


def test_an_english_model_is_refused_for_korean(writer):
    with pytest.raises(UserError, match="cannot read Korean"):
        LocalLanguageModel(writer, language="ko")


def test_text_that_spells_a_special_token_stays_text(writer):
    model = LocalLanguageModel(writer)
    assert model.tokenizer.eos_token_id not in model.encode("the end </s>")
