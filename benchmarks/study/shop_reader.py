"""The model of the shop study: a small Llama that has read the shop's pages, and no action.

It first reads random phrases that repeat. From the pages alone it never learns to copy a word,
which every pretrained model can do, and which every action needs.
"""

from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from random import Random

import torch
import transformers
from small_model import Shape, write

import gym_core
from gym_core_agents.names import SHORT
from gym_core_agents.webshop.catalogue import DEPARTMENTS, OPTIONS

LEVEL = 1
# With these, and with few words at first, a model of this size learns to copy in minutes.
_OPTIONS = {"tie_word_embeddings": True, "attention_bias": True, "initializer_range": 0.06}
_ECHO_STEPS, _STEPS, _RATE, _PAGES = 3500, 1500, 3e-3, 5
_SPECIAL_WORDS = 5
_PHRASES = (
    "search[ | click[ | ] | find me | with | back to search | page | next > | < prev | price: | "
    "description | features | reviews | buy now | webshop | thank you | not allowed | "
    "you are the game | action: | the search page | the results for | the first is | it is empty | "
    "the page of | not chosen | i want | is listed | is offered | is not offered | is chosen | so i"
)


def words() -> list[str]:
    """Return the vocabulary. Prices, separators and the words of the rules are dropped."""
    found = [*_PHRASES.split(" | "), *SHORT, *(f"b0{n:02}" for n in range(100))]
    for each in (*DEPARTMENTS["in"], *DEPARTMENTS["out"]):
        found += [*each.kinds, *each.in_titles, *each.in_features]
    found += [word for name, values in OPTIONS.items() for word in (name, *values)]
    return list(dict.fromkeys(word.lower() for word in found))


def texts() -> Iterator[str]:
    """Yield a few pages of one shop at a time, in a random order, from both distributions."""
    shops = [gym_core.make("webshop", distribution=each) for each in ("in", "out")]
    for number in count():
        shop, rng = shops[number % 2], Random(number)
        order = shop.generate(shop.params(LEVEL), rng)
        assert shop.simulator
        visitor = shop.simulator(shop.settings)
        pages = [visitor.reset(order)]
        for _ in range(2):
            listing = visitor.step(rng.choice([*shop_searches(visitor)]))
            ids = [each for each in visitor.actions() if each.startswith("click[b0")]
            pages += [listing, *([visitor.step(rng.choice(ids))] if ids else ())]
            visitor.step("click[back to search]")
        yield "\n".join(rng.sample(pages, min(_PAGES, len(pages))))


def shop_searches(visitor: gym_core.Simulator[object]) -> list[str]:
    """Return the searches for the wanted product and for its attribute, which find the most."""
    return list(islice(visitor.actions(), 2))


def echoes(rows: int, length: int, vocabulary: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Return rows in each of which one random phrase repeats, and as labels its repeats."""
    phrases = torch.randint(_SPECIAL_WORDS, vocabulary, (rows, length))
    periods = torch.randint(4, length // 2, (rows, 1))
    ids = phrases.gather(1, torch.arange(length) % periods)
    return ids, ids.masked_fill(torch.arange(length) <= periods, -100)


def pretrain(folder: Path) -> None:
    write(folder, Shape(3, 64, words(), lower_case=True, options=_OPTIONS))
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    optimizer = torch.optim.AdamW(model.parameters(), _RATE, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(1, (_ECHO_STEPS + _STEPS - step) / _STEPS)
    )
    tokens = (id for text in texts() for id in (*tokenizer.encode(text), tokenizer.eos_token_id))
    for step in range(_ECHO_STEPS + _STEPS):
        if step < _ECHO_STEPS:
            ids, labels = echoes(32, 32, min(40 + step // 2, len(tokenizer)))
        else:
            pages = torch.tensor([*islice(tokens, 9 * 160)]).view(9, -1)
            ids, labels = (torch.cat([pages, each]) for each in echoes(3, 160, len(tokenizer)))
        (loss := model(input_ids=ids, labels=labels).loss).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        if step % 100 == 0:
            print(f"reading, step {step}: loss {loss.item():.3f}", flush=True)
    model.save_pretrained(folder)
