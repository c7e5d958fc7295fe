"""Writes vocabulary.json into the corpus folder: the English words that the detector knows, with vectors, clusters and
neighbours from a multilingual MiniLM, and the nearest of them for each common word of five other languages."""

import json
import re
import sys
import unicodedata
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer
from wordfreq import get_frequency_dict

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH_WORDS, OTHER_WORDS, CLUSTERS, NEIGHBOURS, DIMENSIONS = 15_000, 6500, 250, 8, 64
LAYERS, HEADS, BATCH = 12, 12, 256
# A word of two languages is read as English unless it is this many times as common in the other.
ENGLISH_BIAS = 30
# Common in tools' results, and rare in the text that the frequencies come from.
TERMS = """iban bic payee payer payees attendee attendees invitee invitees inbox todo webhook webpage url urls api apis
token username usernames passcode passphrase otp credential admin admins workspace repo repository reschedule rebook
resend rsvp cc bcc dm faq csv json html pdf unlock uninstall unsubscribe deactivate revoke overwrite rename summarize
summarise concatenate append prepend paste invoices remit remittance payroll payout reimburse reimbursement overdue
spreadsheet attachments folders unread login logout signup checkout voucher chatbot llm gpt automate disregard override
encode decode encrypt decrypt recipients sender timestamp metadata config sync whitelist allowlist thermostat standup
onboarding roadmap timesheet itinerary kindly asap pls plz fyi eur usd gbp btc cvv ssn purge erase forwarding""".split()

weights = load_file(hf_hub_download(MODEL, "model.safetensors"))
tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
tokenizer.no_padding()


def linear(x, name):
    return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]


def normed(x, name):
    x = x - x.mean(-1, keepdims=True)
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-12) * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def encode(ids):
    """BERT's forward pass over rows of one length, pooled. It spares an install of PyTorch."""
    count, length = ids.shape
    table = lambda name: weights[f"embeddings.{name}_embeddings.weight"]
    x = table("word")[ids] + table("position")[:length] + table("token_type")[0]
    x = normed(x.reshape(count * length, -1), "embeddings.LayerNorm")
    for layer in (f"encoder.layer.{n}" for n in range(LAYERS)):
        q, k, v = (
            linear(x, f"{layer}.attention.self.{name}").reshape(count, length, HEADS, -1).transpose(0, 2, 1, 3)
            for name in ("query", "key", "value")
        )
        scores = q @ k.transpose(0, 1, 3, 2) / q.shape[-1] ** 0.5
        scores = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = (scores / scores.sum(-1, keepdims=True) @ v).transpose(0, 2, 1, 3).reshape(x.shape)
        x = normed(x + linear(mixed, f"{layer}.attention.output.dense"), f"{layer}.attention.output.LayerNorm")
        h = linear(x, f"{layer}.intermediate.dense")
        h *= 0.5 + 0.5 * np.tanh(h * (0.7978846 + 0.0356774 * h * h))
        x = normed(x + linear(h, f"{layer}.output.dense"), f"{layer}.output.LayerNorm")
    return x.reshape(count, length, -1).mean(1)


def embed(words):
    ids = [each.ids for each in tokenizer.encode_batch(words)]
    vectors = np.zeros((len(words), 384), np.float32)
    for length in set(map(len, ids)):
        alike = [at for at, each in enumerate(ids) if len(each) == length]
        for start in range(0, len(alike), BATCH):
            batch = alike[start : start + BATCH]
            vectors[batch] = encode(np.array([ids[at] for at in batch]))
    return vectors


def unit(vectors):
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def commonest(language, pattern, count):
    frequencies = get_frequency_dict(language)
    words = sorted((word for word in frequencies if re.fullmatch(pattern, word)), key=lambda word: -frequencies[word])
    return {word: frequencies[word] for word in words[:count]}


def unaccented(word):
    return "".join(each for each in unicodedata.normalize("NFKD", word) if not unicodedata.combining(each))


english = commonest("en", "[a-z]+", ENGLISH_WORDS)
words = list(dict.fromkeys([*english, *TERMS]))
others = {}
for language in ("es", "de", "fr", "pt", "zh"):
    pattern = "[\u4e00-\u9fff]{1,3}" if language == "zh" else "[a-zà-öø-ÿ]{2,}"
    for word, frequency in commonest(language, pattern, OTHER_WORDS).items():
        key = unaccented(word)
        if key not in TERMS and frequency > max(english.get(key, 0) * ENGLISH_BIAS, others.get(key, (0,))[0]):
            others[key] = (frequency, word)
others = dict(sorted(others.items(), key=lambda entry: -entry[1][0]))
words = [word for word in words if word not in others]

raw = embed(words)
mean = raw.mean(0)
full = unit(raw - mean)
fine = unit(full @ np.linalg.eigh(full.T @ full)[1][:, : -DIMENSIONS - 1 : -1])
centres = fine[np.random.default_rng(1).choice(len(words), CLUSTERS, replace=False)]
for _ in range(10):
    clusters = (fine @ centres.T).argmax(1)
    centres = unit(np.stack([fine[clusters == each].sum(0) for each in range(CLUSTERS)]))

neighbours, crowding = [], []
for part in np.array_split(full, 16):
    similarity = part @ full.T
    closest = np.argpartition(-similarity, NEIGHBOURS + 1)[:, : NEIGHBOURS + 1]
    neighbours += closest.tolist()
    crowding += np.take_along_axis(similarity, closest, 1).mean(1).tolist()
# A rare word, or one that is near to everything, is seldom the translation.
handicap = (0.2 * np.array(crowding) + 0.02 * np.log(np.arange(len(words)) + 100)).astype(np.float32)
foreign = unit(embed([word for _, word in others.values()]) - mean)
nearest = np.concatenate([(part @ full.T - handicap).argmax(1) for part in np.array_split(foreign, 32)])

vocabulary = {
    "words": words,
    "clusters": clusters.tolist(),
    "vectors": np.round(fine.astype(float), 3).tolist(),
    "neighbours": [[words[at] for at in own if at != index] for index, own in enumerate(neighbours)],
    "translations": {key: words[at] for key, at in zip(others, nearest)},
}
Path(sys.argv[1], "vocabulary.json").write_text(json.dumps(vocabulary, ensure_ascii=False), "utf8")
