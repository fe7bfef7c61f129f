"""Stock verl's reward managers, for a model whose marks of reasoning are special tokens.

verl strips those before it calls the reward, which could then not tell a draft from the answer.
"""

from typing import Any

from verl.experimental.reward_loop.reward_manager.dapo import DAPORewardManager
from verl.experimental.reward_loop.reward_manager.naive import NaiveRewardManager

from gym_core.parse import reasoning


class _Verbatim:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer

    def decode(self, ids: Any, **_: Any) -> str:
        text = str(self._tokenizer.decode(ids, clean_up_tokenization_spaces=False))
        ended = len(ids) and int(ids[-1]) in self._tokenizer.added_tokens_decoder
        return reasoning.marked(text, None, cut_off=not ended)


class Naive(NaiveRewardManager):
    def __init__(self, config: Any, tokenizer: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(config, _Verbatim(tokenizer), *args, **kwargs)


class Dapo(DAPORewardManager):
    def __init__(self, config: Any, tokenizer: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(config, _Verbatim(tokenizer), *args, **kwargs)
