import pytest
import torch

import tiny_model
from gym_core import Setup, TrainerSettings
from gym_core_local.trainer import Local

torch.set_num_threads(1)  # tiny tensors are slower on two


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """Random weights, large enough that the next token depends on the prompt."""
    return tiny_model.save(tmp_path_factory.mktemp("model"), initializer_range=0.2)


@pytest.fixture
def local(model):
    def build(model=model, template_kwargs=None, **settings):
        settings = TrainerSettings(**{"max_response_tokens": 10, "gpus": 0, **settings})
        return Local(settings, Setup(model, template_kwargs or {}, 0, {}))

    return build
