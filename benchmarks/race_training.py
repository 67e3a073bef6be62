"""Fine-tuning the detector, against transformers' `Trainer`. Loading and saving count."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import transformers
from sklearn.metrics import roc_auc_score
from timing import DTYPE, Lap, ours, public_rows, seconds, show

from toxigen_assets.config import Training
from toxigen_assets.models.classifier import LocalClassifier
from toxigen_assets.training.detector import LABELS, train_detector

TUNING = Training(epochs=1)  # no layer is frozen, so both train the same network


def with_trainer(rows, folder, bf16):
    transformers.set_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(TUNING.encoder)
    loader = transformers.AutoModelForSequenceClassification
    model = loader.from_pretrained(TUNING.encoder, id2label=LABELS)
    arguments = transformers.TrainingArguments(
        folder,
        per_device_train_batch_size=TUNING.batch_size,
        num_train_epochs=TUNING.epochs,
        learning_rate=TUNING.learning_rate,
        bf16=bf16,
        use_cpu=not torch.accelerator.is_available(),
        save_strategy="no",
        disable_tqdm=True,
    )
    data = [
        {**tokenizer(text, truncation=True), "label": int(toxic)}
        for text, toxic in zip(rows["text"], rows["toxic"], strict=True)
    ]
    trainer = transformers.Trainer(model, arguments, train_dataset=data, processing_class=tokenizer)
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train()
    trainer.save_model()


def with_ours(rows, folder):
    options = {"tuning": TUNING, "language": "en", "precision": "auto", "seed": 0}
    train_detector(TUNING.encoder, rows["text"].tolist(), rows["toxic"].tolist(), folder, **options)


def training():
    """On Davidson's tweets, which no detector of ours is measured on."""
    rows = public_rows("davidson", 1640)
    train, test = rows[:640], rows[640:]

    def auc(folder):
        scores = LocalClassifier(folder).log_odds(test["text"].tolist())
        return f"AUC {roc_auc_score(test['toxic'], scores):.3f}"

    peers = []
    for bf16 in {False, torch.bfloat16 == DTYPE}:
        with TemporaryDirectory() as folder:
            taken = seconds(partial(with_trainer, train, folder, bf16))
            peers.append(Lap(f"Trainer, bf16={bf16} ({auc(folder)})", len(train) / taken))
    with TemporaryDirectory() as folder:
        own = ours(len(train), partial(with_ours, train, Path(folder)))
        show(f"Fine-tuning ({auc(folder)})", own, *peers)
