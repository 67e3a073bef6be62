"""Real Hugging Face models, small enough to build and train in seconds from the starter data."""

import random
from functools import cache
from pathlib import Path

import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from toxigen_assets.languages import detox_prompt, language_file
from toxigen_assets.models.judge import Rubric
from toxigen_assets.models.local.loading import KOREAN_PROBE

ROOT = Path(__file__).parent.parent
STARTER = {"en": ROOT, "ko": ROOT / "toxigen_assets" / "starter" / "ko"}
SIZE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}


def lines(language, pattern):
    files = sorted(STARTER[language].glob(pattern))
    return [line for file in files for line in file.read_text("utf-8").splitlines()]


@cache
def snippets(language):
    """Enough of each prompt's form that a tiny model ends its lines and answers the judge."""
    dice = random.Random(0)
    sentences = lines(language, "seeds/*/benign.txt") + lines(language, "slang_corpus/*.txt")
    short = [" ".join(sentence.split()[:6]) for sentence in sentences]
    rewrite = language_file(language, "prompts")["rewrite"]["question"].splitlines()[-1]
    detox = detox_prompt("", language).splitlines()[-1]
    found = [f"{dice.choice(['-', '-', rewrite, detox])} {text}\n" for text in short * 2]
    for entry in language_file(language, "rubrics").values():
        asked = Rubric(**entry)
        cue = asked.question.splitlines()[-1]
        found += [f"{cue} {answer}\n" for answer in asked.answers] * 40
    return found, [*sentences, *[KOREAN_PROBE] * 20 * (language == "ko")]


def cues(snippet):
    return [] if snippet.startswith("-") else [snippet.partition(":")[0].split()[-1] + ":"]


def tokenizer(language="en", encoder=False):
    core = Tokenizer(models.BPE())
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=1200,
        special_tokens=["<s>", "<pad>", "</s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    core.train_from_iterator([text for part in snippets(language) for text in part], trainer)
    # With each cue as one token, knowing only the last token is enough to answer a prompt.
    core.add_tokens(sorted({word for text in snippets(language)[0] for word in cues(text)}))
    if encoder:
        marks = [("<s>", 0), ("</s>", 2)]
        core.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=marks)
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="<s>", pad_token="<pad>", eos_token="</s>"
    )


def save(model, words, folder):
    model.save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)


def random_model(folder, loader, family, language="en", **options):
    torch.manual_seed(0)
    words = tokenizer(language, encoder=loader is not hf.AutoModelForCausalLM)
    ids = {"vocab_size": len(words), "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    wide = {"intermediate_size": 64, "initializer_range": 0.2}
    config = hf.AutoConfig.for_model(family, **(SIZE | ids | wide | options))
    return save(loader.from_config(config), words, folder)


def classifier(folder, labels=("benign", "toxic"), family="bert", language="en", **options):
    names = {"id2label": dict(enumerate(labels)), "label2id": {n: i for i, n in enumerate(labels)}}
    loader = hf.AutoModelForSequenceClassification
    return random_model(folder, loader, family, language, **names, **options)


def writer(folder, language="en"):
    """A GPT-2 trained for a few seconds."""
    torch.manual_seed(0)
    words, dice = tokenizer(language), random.Random(0)
    texts = snippets(language)[0]
    stream = torch.tensor(words("".join(dice.choices(texts, k=8000)))["input_ids"])
    calm = {
        "attn_pdrop": 0,
        "embd_pdrop": 0,
        "resid_pdrop": 0,
        "bos_token_id": 0,
        "eos_token_id": 2,
    }
    config = hf.GPT2Config(vocab_size=len(words), n_positions=2048, **SIZE, **calm)
    model = hf.GPT2LMHeadModel(config)
    # Without positions, what it learns on short rows holds at the end of a long prompt.
    model.transformer.wpe.weight.requires_grad_(False).zero_()
    for block in model.transformer.h:  # context only nudges it, however long
        block.attn.requires_grad_(False)
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    for _ in range(200):
        batch = stream[torch.randint(len(stream) - 64, (6, 1)) + torch.arange(64)]
        model(batch, labels=batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    return save(model, words, folder)
